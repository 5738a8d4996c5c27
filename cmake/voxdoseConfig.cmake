# For find_package(voxdose). It gives the targets voxdose::sim and voxdose::io.

include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(nlohmann_json)
find_dependency(OpenMP COMPONENTS CXX)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/voxdoseTargets.cmake)
