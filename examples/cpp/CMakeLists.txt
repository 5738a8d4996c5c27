# A project that uses an installed voxdose. See docs/reference/cpp.md.
cmake_minimum_required(VERSION 3.22)
project(water_tank LANGUAGES CXX)

find_package(voxdose REQUIRED)

add_executable(water_tank water_tank.cpp)
target_compile_features(water_tank PRIVATE cxx_std_20)
target_link_libraries(water_tank PRIVATE voxdose::sim)
