# voxdose_python_test(NAME CASE) adds a unittest class of the current folder, which meets the program as
# patients/program.py does. It shows as skipped if any of its tests is, or if no Python here has the modules.

foreach(candidate IN ITEMS python3 /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import h5py, nibabel, pydicom, scipy" RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    set(test_python ${candidate})
  endif()
endforeach()

function(voxdose_skipped_test name reason)
  add_test(NAME ${name} COMMAND echo "OK (skipped: ${reason})")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped")
endfunction()

function(voxdose_python_test name case)
  if(NOT test_python)
    voxdose_skipped_test(${name} "needs a Python with h5py, nibabel, pydicom and SciPy")
    return()
  endif()
  add_test(NAME ${name} COMMAND ${test_python} -B -m unittest ${case}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment
    VOXDOSE_PROGRAM=$<TARGET_FILE:voxdose>
    VOXDOSE_SANITIZE=${VOXDOSE_SANITIZE}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:${PROJECT_SOURCE_DIR}/tests/patients)
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped" ENVIRONMENT "${environment}")
endfunction()

# voxdose_package_test(NAME CASE) is the same for a class that imports voxdose. It meets the package as pip lays it out.
set(python_site ${PROJECT_BINARY_DIR}/python/site)
function(voxdose_package_test name case)
  if(NOT VOXDOSE_PYTHON)
    voxdose_skipped_test(${name} "needs -DVOXDOSE_PYTHON=ON")
    return()
  endif()
  set(test_python ${Python_EXECUTABLE})
  voxdose_python_test(${name} ${case})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED python_site
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${python_site})
endfunction()
