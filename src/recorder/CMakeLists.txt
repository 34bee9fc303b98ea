# The recorder links libc alone, and is never sanitized: it runs inside other people's programs.
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR})
    message(FATAL_ERROR "heapledger runs on x86-64 and AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c api/*.c events/*.c hooks/*.c loader/*.c unwind/*.c)
list(FILTER sources EXCLUDE REGEX "/check\\.c$")

function(add_recorder target name)
    add_library(${target} SHARED ${sources} ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} C_VISIBILITY_PRESET hidden)
    target_include_directories(${target} PRIVATE arch/${CMAKE_SYSTEM_PROCESSOR})
    # Exceptions pass through the hooks, and the compiler must assume nothing of functions named
    # like libc's. Paired loads of words that were stored one by one would stall.
    target_compile_options(${target} PRIVATE -O2 -fasynchronous-unwind-tables -fno-plt
        -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-delete-null-pointer-checks
        -ftls-model=initial-exec -fno-tree-slp-vectorize -fno-semantic-interposition -U_FORTIFY_SOURCE -pthread)
    # Lazy binding would need kilobytes of the program's stack.
    target_link_options(${target} PRIVATE -pthread
        LINKER:-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions,--as-needed)
    target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

add_recorder(recorder heapledger)

add_recorder(recorder_check heapledger_check check.c)
target_compile_definitions(recorder_check PRIVATE HEAPLEDGER_CHECK)
