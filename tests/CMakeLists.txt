# The label "tool" marks the tests that are worth running again under the sanitizers.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(HEAPLEDGER_TOOL)
    find_package(PkgConfig REQUIRED)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

    file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
    file(GLOB unit_support CONFIGURE_DEPENDS unit/support/*.c)
    add_library(unit_support STATIC ${unit_support})
    target_link_libraries(unit_support PUBLIC hl_cli PkgConfig::CMOCKA)
    foreach(source ${unit_tests})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} PRIVATE unit_support)
        target_compile_definitions(${name} PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
        add_test(NAME unit.${name} COMMAND ${name})
        set_tests_properties(unit.${name} PROPERTIES LABELS tool TIMEOUT 400)
    endforeach()

    file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
    foreach(source ${e2e_tests})
        get_filename_component(name ${source} NAME_WE)
        add_test(NAME e2e.${name} COMMAND Python3::Interpreter -B -m unittest -v ${name}
                 WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
        set_tests_properties(e2e.${name} PROPERTIES
            ENVIRONMENT HEAPLEDGER_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 400)
        if(NOT name MATCHES "^test_(recorder_|browser_|install|node|package_setup)")
            set_tests_properties(e2e.${name} PROPERTIES LABELS tool)
        endif()
    endforeach()
    # The longest go first, so that they do not end alone.
    set_tests_properties(e2e.test_install e2e.test_recorder_aarch64 PROPERTIES COST 60)
endif()

add_subdirectory(recorder)
