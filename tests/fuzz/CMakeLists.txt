# One libFuzzer program for each fuzz_*.c. scripts/fuzz runs them.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(recorder ${PROJECT_SOURCE_DIR}/src/recorder)

foreach(part hl_base hl_profile hl_formats)
    target_compile_options(${part} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()
target_link_options(hl_base PUBLIC -fsanitize=fuzzer-no-link)
add_custom_target(fuzzers)

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE hl_formats)
    target_compile_options(${name} PRIVATE -O1 -fsanitize=fuzzer-no-link)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name})
endforeach()

# The recorder is never sanitized, so its CFI compiler is built again here.
file(GLOB cfi_sources CONFIGURE_DEPENDS ${recorder}/unwind/cfi*.c)
target_sources(fuzz_cfi PRIVATE ${cfi_sources} ${recorder}/unwind/rule.c)
target_include_directories(fuzz_cfi PRIVATE ${recorder}/arch/${CMAKE_SYSTEM_PROCESSOR})

# Built again too, so that the rest of their libraries need not be optimised.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB core_sources CONFIGURE_DEPENDS ${src}/process/core/*.c ${src}/scan/walk/*.c)
list(FILTER core_sources EXCLUDE REGEX "/(hold|in_libc)\\.c$")
target_sources(fuzz_core PRIVATE ${core_sources} ${src}/scan/block_table.c)
