add_library(heaptrace SHARED heaptrace.c)
target_link_libraries(heaptrace PRIVATE recorder)
# The second folder is where the per-user install keeps the recorder.
set_target_properties(heaptrace PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN:$ORIGIN/heapledger/lib")
target_link_options(heaptrace PRIVATE LINKER:-z,nodelete)
configure_file(heaptrace.h ${PROJECT_BINARY_DIR}/include/heaptrace.h COPYONLY)

add_executable(heaptrace_summary summary.c)
target_link_libraries(heaptrace_summary PRIVATE hl_formats hl_symbols)
set_target_properties(heaptrace_summary PROPERTIES OUTPUT_NAME heaptrace-summary
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/heapledger)
add_dependencies(heaptrace heaptrace_summary)
