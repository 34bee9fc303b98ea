add_executable(parser parser.c live_table.c)
target_link_libraries(parser PRIVATE hl_cli)
# "parser" is too common a name to claim in /usr/bin.
add_custom_command(TARGET parser POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink parser $<TARGET_FILE_DIR:parser>/libmtrace-parser)
install(PROGRAMS $<TARGET_FILE:parser> DESTINATION bin RENAME libmtrace-parser)
