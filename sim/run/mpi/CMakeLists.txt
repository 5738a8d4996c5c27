# A module beside the program, so that the program itself needs no MPI. Sets VOXDOSE_HAS_MPI.

option(VOXDOSE_MPI "Build the module for mpirun if MPI is installed" ON)
if(VOXDOSE_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT VOXDOSE_MPI OR NOT MPI_C_FOUND)
  set(VOXDOSE_HAS_MPI OFF CACHE INTERNAL "")
  message(NOTICE "voxdose: building without MPI, so a run will use one process.")
  return()
endif()
set(VOXDOSE_HAS_MPI ON CACHE INTERNAL "")

add_library(voxdose_mpi MODULE ranks.cpp)
# Not MPI::MPI_C, whose flags are for a C compiler.
target_include_directories(voxdose_mpi SYSTEM PRIVATE ${MPI_C_INCLUDE_DIRS})
target_compile_definitions(voxdose_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(voxdose_mpi PRIVATE ${MPI_C_LIBRARIES})
set_target_properties(voxdose_mpi PROPERTIES
  PREFIX "" OUTPUT_NAME voxdose-mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
