# The recorder links libc alone, and is never sanitized: it runs inside other people's programs.
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR})
    message(FATAL_ERROR "heapledger runs on x86-64 and AArch64, not ${CMAKE_SYSTEM_PROCESSOR}")
endif()

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/check\\.c$")

function(compile_as_recorder target)
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${target} PRIVATE
        ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/arch/${CMAKE_SYSTEM_PROCESSOR})
    # Exceptions pass through the hooks, and the compiler must assume nothing of functions named
    # like libc's. Paired loads of words that were stored one by one would stall. Some hooks must
    # end in a tail call.
    target_compile_options(${target} PRIVATE -O2 -fasynchronous-unwind-tables -fno-plt
        -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free -fno-delete-null-pointer-checks
        -ftls-model=initial-exec -fno-tree-slp-vectorize -fno-semantic-interposition -U_FORTIFY_SOURCE -pthread
        -foptimize-sibling-calls "SHELL:-include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/libc/weak_imports.h")
endfunction()

# These run before there is a thread pointer, through which the canary is read.
file(GLOB early_sources static/*.c)
set_source_files_properties(${early_sources} PROPERTIES COMPILE_OPTIONS -fno-stack-protector)

# Some systems turn these on for everything, and glibc 2.28 would then refuse the recorder.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--fatal-warnings,-z,nopack-relative-relocs LINKER_PACKS_RELOCATIONS)
check_linker_flag(C LINKER:--fatal-warnings,-z,nomark-plt LINKER_MARKS_PLT)

function(add_recorder_library target name)
    add_library(${target} SHARED ${ARGN})
    compile_as_recorder(${target})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    # Lazy binding would need kilobytes of the program's stack.
    set(versions ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/versions.map)
    target_link_options(${target} PRIVATE
        LINKER:-e,boot_recorder,-z,now,-z,nodelete,-z,defs,-Bsymbolic-functions,--as-needed,--version-script=${versions}
        $<$<BOOL:${LINKER_PACKS_RELOCATIONS}>:LINKER:-z,nopack-relative-relocs>
        $<$<BOOL:${LINKER_MARKS_PLT}>:LINKER:-z,nomark-plt>)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${versions})
endfunction()

# The front ends in compat/ are made of these objects too.
add_library(recorder_objects OBJECT ${sources})
compile_as_recorder(recorder_objects)
add_recorder_library(recorder heapledger $<TARGET_OBJECTS:recorder_objects>)
# A built-in allocator must be patched before any other library's constructor calls it.
target_link_options(recorder PRIVATE LINKER:-z,initfirst)

# Only the files that look up an allocation's site differ in the checking build.
set(checked "/(attribution|entries|malloc|operators|python_objects)\\.c")
list(FILTER sources INCLUDE REGEX ${checked})
add_recorder_library(recorder_check heapledger_check ${sources} accounting/check.c python/check.c
    "$<FILTER:$<TARGET_OBJECTS:recorder_objects>,EXCLUDE,${checked}>")
target_compile_definitions(recorder_check PRIVATE HEAPLEDGER_CHECK)
