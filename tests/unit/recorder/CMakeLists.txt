# Unit tests of the recorder's parts, which are linked in here without any hook.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(recorder ${PROJECT_SOURCE_DIR}/src/recorder)
add_library(recorder_parts STATIC ${recorder}/libc/loader.c
    ${recorder}/loader/dynamic.c ${recorder}/loader/loaded.c ${recorder}/loader/redirect.c
    ${recorder}/accounting/ranges.c ${recorder}/accounting/site_tree.c
    ${recorder}/support/memory.c ${recorder}/support/os.c ${recorder}/support/text.c)
target_include_directories(recorder_parts PUBLIC ${recorder}/arch/${CMAKE_SYSTEM_PROCESSOR})

foreach(name test_loader test_ranges test_site_tree)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE recorder_parts PkgConfig::CMOCKA ${CMAKE_DL_LIBS})
    add_test(NAME recorder.${name} COMMAND ${name})
    set_tests_properties(recorder.${name} PROPERTIES LABELS core)
endforeach()
# This leaves gaps between its segments.
target_link_options(test_loader PRIVATE LINKER:-z,max-page-size=0x200000,-z,separate-code)
