# find_package(heapledger) gives heapledger::heapledger, the command, and heapledger::api, the header.
get_filename_component(_heapledger_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

if(NOT TARGET heapledger::heapledger)
    add_executable(heapledger::heapledger IMPORTED)
    set_target_properties(heapledger::heapledger PROPERTIES
        IMPORTED_LOCATION "${_heapledger_prefix}/bin/heapledger")
    add_library(heapledger::api INTERFACE IMPORTED)
    set_target_properties(heapledger::api PROPERTIES
        INTERFACE_INCLUDE_DIRECTORIES "${_heapledger_prefix}/include")
endif()
unset(_heapledger_prefix)
