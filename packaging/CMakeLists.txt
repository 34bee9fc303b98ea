# What `cmake --install` and CPack deliver. Libraries go to plain lib/, where the commands look for
# them, so the tree works wherever it is moved.
include(CMakePackageConfigHelpers)

install(TARGETS heapledger recorder RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS heaptrace LIBRARY DESTINATION lib)
install(TARGETS heaptrace_summary RUNTIME DESTINATION libexec/heapledger)
install(TARGETS node_addon LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/node_modules DESTINATION lib USE_SOURCE_PERMISSIONS)
install(FILES ${PROJECT_BINARY_DIR}/bin/mtrace.js DESTINATION bin)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/install_hook.sh DESTINATION bin)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/ DESTINATION include)
install(FILES heapledger.bash DESTINATION share/bash-completion/completions RENAME heapledger)
install(FILES heapledger.zsh DESTINATION share/zsh/site-functions RENAME _heapledger)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/heapledger)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION share/doc/heapledger)

configure_file(heapledger.pc.in heapledger.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heapledger.pc DESTINATION lib/pkgconfig)
write_basic_package_version_file(heapledger-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES heapledger-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/heapledger-config-version.cmake
        DESTINATION lib/cmake/heapledger)

# The manual pages are made from --help, so the two cannot disagree.
find_program(HELP2MAN help2man)
if(HELP2MAN AND NOT CMAKE_CROSSCOMPILING AND NOT HEAPLEDGER_SANITIZE)
    add_custom_command(OUTPUT man1/heapledger.1 DEPENDS heapledger make-manuals VERBATIM
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manuals $<TARGET_FILE:heapledger> man1)
    add_custom_target(manuals ALL DEPENDS man1/heapledger.1)
    install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 DESTINATION share/man)
else()
    message(STATUS "No manual pages: they need help2man and a native build")
endif()

if(HEAPLEDGER_PORTABLE)
    set(CPACK_GENERATOR TGZ)
    # What is linked in brings its licence along.
    foreach(package libbz2-dev libcapstone-dev libdeflate-dev libdw-dev libglib2.0-dev libiberty-dev
            libjansson-dev liblzma-dev libtinfo6 libpcre3-dev libprotobuf-c-dev libzstd-dev
            zlib1g-dev)
        get_filename_component(licence /usr/share/doc/${package}/copyright REALPATH)
        install(FILES ${licence} DESTINATION share/doc/heapledger/licences RENAME ${package})
    endforeach()
else()
    set(CPACK_GENERATOR DEB TGZ)
endif()
set(CPACK_PACKAGE_CONTACT "The heapledger developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "exact, fast heap profiler and leak finder")
set(CPACK_PACKAGE_DESCRIPTION
    "Says which code is responsible when a native program leaks, grows or is killed for memory.")
set(CPACK_PACKAGE_FILE_NAME heapledger-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(REGEX MATCH "^[0-9]+" capstone_major ${CAPSTONE_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS libcapstone${capstone_major})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
set(CPACK_SOURCE_GENERATOR TGZ)
include(CPack)
