add_recorder_library(mtrace mtrace hooks.c lines.c selection.c settings.c tracer.c)
target_link_libraries(mtrace PRIVATE recorder_objects)
install(TARGETS mtrace LIBRARY DESTINATION lib)
