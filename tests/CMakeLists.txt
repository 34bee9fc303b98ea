# The label "tool" marks the tests that are worth running again under the sanitizers, "input" those
# of them in which it reads the most from outside, and "core" those that lean most on the C library.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
add_compile_definitions(CMOCKA_DISABLE_DEPRECATION_WARNINGS)

if(HEAPLEDGER_TOOL)
    find_package(PkgConfig REQUIRED)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

    file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/test_*.c)
    list(FILTER unit_tests EXCLUDE REGEX "/unit/recorder/")
    file(GLOB unit_support CONFIGURE_DEPENDS unit/support/*.c)
    add_library(unit_support STATIC ${unit_support})
    target_link_libraries(unit_support PUBLIC hl_cli PkgConfig::CMOCKA)
    foreach(source ${unit_tests})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE unit_support)
        target_include_directories(${name} PRIVATE unit)
        target_compile_definitions(${name} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
        add_test(NAME unit.${name} COMMAND ${name})
        set_tests_properties(unit.${name} PROPERTIES LABELS "tool;input" TIMEOUT 400)
    endforeach()
    target_sources(test_shadow PRIVATE ../src/recorder/accounting/shadow.c)
    target_include_directories(test_shadow PRIVATE ../src/recorder/arch/${CMAKE_SYSTEM_PROCESSOR})

    add_executable(show_plan programs/executables/show_plan.c)
    target_link_libraries(show_plan PRIVATE hl_plan)
    add_executable(show_walk programs/objects/show_walk.c)
    target_link_libraries(show_walk PRIVATE hl_scan)

    file(GLOB e2e_tests RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e CONFIGURE_DEPENDS e2e/*/test_*.py)
    foreach(source ${e2e_tests})
        string(REGEX REPLACE "/(.*)\\.py" ".\\1" name ${source})
        add_test(NAME e2e.${name} COMMAND Python3::Interpreter -B -m unittest -v ${name}
                 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
        set_tests_properties(e2e.${name} PROPERTIES
            ENVIRONMENT HEAPLEDGER_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 400)
        if(name MATCHES "^(recorder|scan|process|python)" AND NOT name MATCHES "aarch64")
            set_property(TEST e2e.${name} APPEND PROPERTY LABELS core)
        endif()
        if(NOT name MATCHES "^recorder|test_(browser_|install|node|package_setup)" OR
           name MATCHES "test_(api|sampling|unseen)")
            set_property(TEST e2e.${name} APPEND PROPERTY LABELS tool)
        endif()
        if(name MATCHES "^formats|test_(log_front_ends|core|walk|types)")
            set_property(TEST e2e.${name} APPEND PROPERTY LABELS input)
        endif()
    endforeach()
    # The longest go first, so that they do not end alone.
    set_tests_properties(e2e.project.test_install e2e.recorder.test_aarch64 PROPERTIES COST 60)
endif()

add_subdirectory(unit/recorder)
