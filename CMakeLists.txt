cmake_minimum_required(VERSION 3.25)
project(cairn VERSION 0.1.0 LANGUAGES C CXX ASM)

option(CAIRN_TESTS "Build the tests" OFF)
option(CAIRN_WERROR "Treat compiler warnings as errors" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Sanitizers for the code outside the profiled process")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/portable.cmake)
include(cmake/targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
set(CAIRN_FMT $<IF:$<BOOL:${CAIRN_PORTABLE}>,fmt::fmt-header-only,fmt::fmt>)
find_package(tsl-robin-map REQUIRED)

# Each folder depends only on those before it.
foreach(folder base profile ledger guest formats analysis record view cli)
  add_subdirectory(src/${folder})
endforeach()
add_subdirectory(packaging)

if(CAIRN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
