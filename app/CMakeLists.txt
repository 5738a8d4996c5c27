# All but main, so that the Python package can share it.
add_library(voxdose_app STATIC arguments.cpp console.cpp launch.cpp signals.cpp)
target_link_libraries(voxdose_app PUBLIC voxdose_io PRIVATE CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
# From the installed program to voxdose-mpi.so.
set_source_files_properties(launch.cpp PROPERTIES COMPILE_DEFINITIONS VOXDOSE_MODULE_FOLDER="../lib/voxdose")
if(TARGET voxdose_mpi)
  add_dependencies(voxdose_app voxdose_mpi)
endif()

add_executable(voxdose main.cpp)
target_link_libraries(voxdose PRIVATE voxdose_app)
set_target_properties(voxdose PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
