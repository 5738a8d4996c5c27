voxdose_test(app_test SOURCES program_test.cpp ${PROJECT_SOURCE_DIR}/app/signals.cpp LIBRARIES voxdose_io)
add_dependencies(app_test voxdose)
target_compile_definitions(app_test PRIVATE VOXDOSE_PROGRAM="$<TARGET_FILE:voxdose>")

# Skipped, with status 77, if no Python here has h5py and xarray.
add_test(NAME Result.OpensInPython
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/with_xarray.sh ${CMAKE_CURRENT_SOURCE_DIR}/open_result.py
          $<TARGET_FILE:voxdose> ${PROJECT_SOURCE_DIR}/configs/shapes-two-beams.json)
set_tests_properties(Result.OpensInPython PROPERTIES SKIP_RETURN_CODE 77)
