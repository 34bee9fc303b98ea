cmake_minimum_required(VERSION 3.18)
project(heapledger VERSION 0.1.0 LANGUAGES C CXX)

option(HEAPLEDGER_TOOL "Build the command as well as the recorder" ON)
option(HEAPLEDGER_WERROR "Treat warnings as errors" OFF)
set(HEAPLEDGER_SANITIZE "" CACHE STRING "Sanitizers for the tool, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra $<$<BOOL:${HEAPLEDGER_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE HEAPLEDGER_VERSION="${PROJECT_VERSION}")
include_directories(src)

add_subdirectory(src/recorder)
if(HEAPLEDGER_TOOL)
    add_subdirectory(src)
endif()

include(CTest)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
