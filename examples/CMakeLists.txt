add_executable(indexer indexer.c)
set_target_properties(indexer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# The demo shows lines whatever the build type.
target_compile_options(indexer PRIVATE -g)
