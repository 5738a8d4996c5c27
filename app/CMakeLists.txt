find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

add_executable(voxdose command_line.cpp console.cpp launch.cpp machine_share.cpp main.cpp run.cpp signals.cpp)
target_link_libraries(voxdose PRIVATE voxdose_io CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(voxdose PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# From the installed program to voxdose-mpi.so.
set_source_files_properties(launch.cpp PROPERTIES COMPILE_DEFINITIONS VOXDOSE_MODULE_FOLDER="../lib/voxdose")
if(TARGET voxdose_mpi)
  add_dependencies(voxdose voxdose_mpi)
endif()
