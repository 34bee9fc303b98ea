add_executable(hmmtrace hmmtrace.c listing.c)
target_link_libraries(hmmtrace PRIVATE hl_cli)
install(TARGETS hmmtrace RUNTIME DESTINATION bin)

# The original's name. It is a script, since people also run it as `python hmmtrace.py`.
configure_file(hmmtrace.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/hmmtrace.py COPYONLY)
install(PROGRAMS hmmtrace.py DESTINATION bin)
