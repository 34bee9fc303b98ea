add_recorder_library(mtraceall mtraceall mtraceall.c)
target_link_libraries(mtraceall PRIVATE recorder_objects)
install(TARGETS mtraceall LIBRARY DESTINATION lib)
