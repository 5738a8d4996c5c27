include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

# voxdose_sim_in_parts(FILE COUNT) compiles FILE once for each VOXDOSE_PART below COUNT, to use several cores.
function(voxdose_sim_in_parts file count)
  cmake_path(GET file FILENAME name)
  foreach(number RANGE 1 ${count})
    math(EXPR part "${number} - 1")
    set(source ${CMAKE_CURRENT_BINARY_DIR}/part_${part}_of_${name})
    file(CONFIGURE OUTPUT ${source} CONTENT "#define VOXDOSE_PART ${part}\n#include \"sim/${file}\"\n")
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${ARGN}" SKIP_PRECOMPILE_HEADERS ON)
    target_sources(voxdose_sim PRIVATE ${source})
  endforeach()
endfunction()

add_library(voxdose_sim STATIC)
add_library(voxdose::sim ALIAS voxdose_sim)
# First, as they take the longest. ISO mode would leave fused multiply-adds off.
set(transport_flags -ffp-contract=fast -fno-trapping-math)

# A part for each VectorSet. The sanitizers would take minutes over the wide ones.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT VOXDOSE_SANITIZE)
  voxdose_sim_in_parts(backend/cpu/lanes.cpp 3 ${transport_flags} -O2 -Wno-psabi)
  set(avx2 -mavx2 -mfma -mbmi -mbmi2 -mf16c -maes -mpclmul)
  set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/part_1_of_lanes.cpp APPEND PROPERTY COMPILE_OPTIONS ${avx2})
  set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/part_2_of_lanes.cpp APPEND PROPERTY COMPILE_OPTIONS ${avx2}
    -mavx512f -mavx512bw -mavx512dq -mavx512vl -mtune=icelake-server)
  set_source_files_properties(backend/cpu/worker.cpp PROPERTIES COMPILE_DEFINITIONS VOXDOSE_X86_VECTORS)
  set_source_files_properties(backend/cpu/sum_writer.cpp PROPERTIES COMPILE_OPTIONS -mprfchw SKIP_PRECOMPILE_HEADERS ON)
else()
  # Four lanes in place of one, so that the sanitizers see what idle lanes read.
  if(VOXDOSE_SANITIZE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND transport_flags -mssse3)
  endif()
  voxdose_sim_in_parts(backend/cpu/lanes.cpp 1 ${transport_flags})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^backend/gpu/|^backend/cpu/lanes.cpp|^run/mpi/")
voxdose_add_by_folder(voxdose_sim ${sources})
foreach(name IN ITEMS bethe_corrections bremsstrahlung elastic elements materials nuclides oscillators photons protons)
  voxdose_embed(voxdose_sim ${name} ${name}.txt)
endforeach()

target_include_directories(voxdose_sim SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${HIGHWAY_INCLUDE_DIR})
target_link_libraries(voxdose_sim PUBLIC fmt::fmt OpenMP::OpenMP_CXX)
target_compile_features(voxdose_sim PUBLIC cxx_std_20)
voxdose_precompile(voxdose_sim)

# The quadrature of the mean Compton transfer dominates the start-up unless it is vectorised.
set_source_files_properties(physics/photon/compton_transfer.cpp PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
# Unrolls the loops over a cell's corners and axes, where compare spends its time.
set_source_files_properties(result/gamma.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
set_source_files_properties(result/run_record.cpp PROPERTIES COMPILE_DEFINITIONS VOXDOSE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(physics/photon/compton_transfer.cpp result/gamma.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

if(VOXDOSE_HAS_CUDA)
  voxdose_sim_in_parts(backend/gpu/kernels.cu 6)  # kKernelParts
  target_sources(voxdose_sim PRIVATE backend/gpu/backend.cpp backend/gpu/device_memory.cpp backend/gpu/gpu_sums.cu
    backend/gpu/launcher.cpp backend/gpu/matrix.cu ${PROJECT_SOURCE_DIR}/hashing/slot_sorter.cu)
  target_link_libraries(voxdose_sim PUBLIC $<BUILD_INTERFACE:CUDA::cudart_static>
    INTERFACE $<INSTALL_INTERFACE:${CUDA_cudart_static_LIBRARY}> ${CMAKE_DL_LIBS} rt)
else()
  target_sources(voxdose_sim PRIVATE backend/gpu/absent.cpp)
endif()
