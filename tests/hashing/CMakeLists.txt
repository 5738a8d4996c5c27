voxdose_test(hashing_tests SOURCES shared_table_test.cpp tables_test.cpp)

if(VOXDOSE_HAS_CUDA)
  target_sources(hashing_tests PRIVATE shared_tables.cu)
  target_compile_definitions(hashing_tests PRIVATE VOXDOSE_HAS_CUDA)
  target_link_libraries(hashing_tests PRIVATE voxdose_sim)

  # Built on request, since CUB takes long to compile.
  add_executable(table_benchmark EXCLUDE_FROM_ALL table_benchmark.cu)
  target_link_libraries(table_benchmark PRIVATE voxdose_sim)
  set_target_properties(table_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
