# Compilers and the flags that every target shares.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # So that a shared library may link ours.

include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-fno-math-errno;-fno-semantic-interposition>")

option(VOXDOSE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
if(VOXDOSE_SANITIZE)
  # -O1 halves the time to compile. Only the engine runs long enough to repay more.
  add_compile_options(
    "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<STREQUAL:$<TARGET_PROPERTY:NAME>,voxdose_sim>>>:-O1>"
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-g1;-UNDEBUG>")
  add_link_options(-fsanitize=address,undefined)
endif()

option(VOXDOSE_FUZZ "Build only the libFuzzer target voxdose_fuzz, with clang" OFF)
if(VOXDOSE_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "VOXDOSE_FUZZ needs clang. Use scripts/fuzz, or set CXX in a new build folder.")
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -ffunction-sections -fdata-sections")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -Wno-unknown-pragmas)
  add_link_options(-fsanitize=address,undefined)
  add_library(OpenMP::OpenMP_CXX INTERFACE IMPORTED)  # One thread.
else()
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()

option(VOXDOSE_BY_FOLDER "Compile each folder of the libraries as one file, which shortens a first build" ON)

# voxdose_add_by_folder(TARGET FILE...) adds the files. The private names in one folder must all differ.
function(voxdose_add_by_folder target)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${VOXDOSE_BY_FOLDER} UNITY_BUILD_MODE GROUP)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Parsing the standard library's headers would take two fifths of a build.
function(voxdose_precompile target)
  set(headers <fmt/format.h> <fmt/ranges.h> <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory>
    <numeric> <optional> <ranges> <span> <string> <variant> <vector>)
  list(TRANSFORM headers REPLACE ">" "$<ANGLE-R>")
  target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${headers}>")
endfunction()
