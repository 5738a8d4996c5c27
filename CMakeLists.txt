cmake_minimum_required(VERSION 3.22)
project(voxdose VERSION 0.2.0 LANGUAGES C CXX)

include(cmake/Toolchain.cmake)

if(VOXDOSE_FUZZ)
  foreach(folder IN ITEMS sim io)
    add_subdirectory(${folder} EXCLUDE_FROM_ALL)
  endforeach()
  add_subdirectory(tests/fuzz)
  return()
endif()

add_subdirectory(sim)
add_subdirectory(sim/run/mpi)
add_subdirectory(io)
add_subdirectory(app)
include(cmake/Install.cmake)

option(VOXDOSE_TESTS "Build the tests" ON)
if(VOXDOSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
