# The tool. Each folder is a library that links only what docs/architecture.md lets it use.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

if(HEAPLEDGER_PORTABLE)
    list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

# Makes the target PkgConfig::NAME.
function(find_modules name)
    pkg_check_modules(${name} REQUIRED IMPORTED_TARGET ${ARGN})
    if(HEAPLEDGER_PORTABLE)
        set(libraries ${${name}_STATIC_LIBRARIES})
        list(REMOVE_ITEM libraries m dl rt pthread)
        # By their files' names, since CMake may move a flag such as -Bstatic.
        list(TRANSFORM libraries REPLACE "^.+$" "-l:lib\\0.a")
        set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_LINK_LIBRARIES
                     ${libraries} m dl Threads::Threads)
    endif()
endfunction()

find_modules(GLIB glib-2.0)
# Debian 11's version. Anything newer gives a warning.
target_compile_definitions(PkgConfig::GLIB INTERFACE
    GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66 GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_66)
find_modules(ELFUTILS libdw libelf)
find_modules(ZSTD libzstd)
find_modules(LZMA liblzma)
find_modules(ZLIB zlib)
find_modules(JANSSON jansson)
find_modules(PROTOBUF libprotobuf-c)
find_modules(CAPSTONE capstone)
find_modules(NCURSES ncursesw)
find_program(PROTOC protoc-c REQUIRED)
find_library(IBERTY iberty REQUIRED)
# Debian 11 has no .pc file for it.
find_library(DEFLATE deflate REQUIRED)

function(add_part name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(hl_${name} STATIC ${sources})
    target_link_libraries(hl_${name} PUBLIC ${ARGN})
    # A sanitized build is not optimised, so half its time would go to parsing GLib's headers.
    if(HEAPLEDGER_SANITIZE)
        target_precompile_headers(hl_${name} PRIVATE <glib.h>)
    endif()
endfunction()

add_part(base PkgConfig::GLIB m PkgConfig::JANSSON Threads::Threads)
add_part(profile hl_base)
add_part(formats hl_profile hl_process PkgConfig::ZLIB PkgConfig::ZSTD PkgConfig::JANSSON)
add_part(symbols hl_profile hl_process PkgConfig::ELFUTILS ${DEFLATE} PkgConfig::ZSTD ${IBERTY}
         PkgConfig::LZMA PkgConfig::ZLIB ${CMAKE_DL_LIBS})
add_part(process hl_base PkgConfig::ELFUTILS)
add_part(plan hl_symbols)
# Capstone is loaded when it is first needed, unless it has to be linked in.
target_include_directories(hl_plan SYSTEM PUBLIC ${CAPSTONE_INCLUDE_DIRS})
if(HEAPLEDGER_PORTABLE)
    target_compile_definitions(hl_plan PRIVATE HEAPLEDGER_PORTABLE)
    target_link_libraries(hl_plan PRIVATE PkgConfig::CAPSTONE)
    # The other CPUs' tables would take 3 MiB at every start.
    foreach(cpu AArch64 ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore)
        target_link_options(hl_plan INTERFACE
            LINKER:--defsym=${cpu}_global_init=0,--defsym=${cpu}_option=0)
    endforeach()
endif()
add_part(scan hl_plan hl_formats hl_symbols hl_process)
add_part(supervisor hl_scan hl_formats hl_symbols hl_process)
add_part(analysis hl_profile)
add_part(report hl_analysis PkgConfig::JANSSON)
target_link_libraries(hl_report PRIVATE ${DEFLATE} PkgConfig::PROTOBUF)
add_part(top hl_supervisor hl_analysis)
target_link_libraries(hl_top PRIVATE PkgConfig::NCURSES)
add_part(cli hl_supervisor hl_report hl_top)

file(GLOB page_files CONFIGURE_DEPENDS ../web/page/*.js ../web/page/*.css)
add_custom_command(OUTPUT web_files.c VERBATIM DEPENDS ${page_files} ../web/embed.cmake
    COMMAND ${CMAKE_COMMAND} "-DFILES=${page_files}" -DOUTPUT=web_files.c
            -P ${PROJECT_SOURCE_DIR}/web/embed.cmake)

# Made while configuring, since lint needs the header and builds nothing.
configure_file(report/export/pprof.proto pprof.proto COPYONLY)
if(${CMAKE_CURRENT_BINARY_DIR}/pprof.proto IS_NEWER_THAN ${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c)
    execute_process(COMMAND ${PROTOC} --c_out=. pprof.proto
                    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()
target_sources(hl_report PRIVATE web_files.c ${CMAKE_CURRENT_BINARY_DIR}/pprof.pb-c.c)
target_include_directories(hl_report SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(HEAPLEDGER_SANITIZE)
    target_compile_options(hl_base PUBLIC
        -fsanitize=${HEAPLEDGER_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(hl_base PUBLIC -fsanitize=${HEAPLEDGER_SANITIZE})
endif()

add_executable(heapledger cli/main.c)
target_link_libraries(heapledger PRIVATE hl_cli)
