# Influence matrices through the program, read back with SciPy.

foreach(case IN ITEMS Scoring Ranks Formats Matrad Refusals)
  voxdose_python_test(Matrix.${case} matrix_test.${case})
endforeach()
voxdose_package_test(Matrix.Example matrix_test.Example)
set_tests_properties(Matrix.Ranks Matrix.Example PROPERTIES LABELS slow)

voxdose_test(matrix_format_tests SOURCES formats_test.cpp LIBRARIES voxdose_io ${matio_LIBRARIES})
target_include_directories(matrix_format_tests SYSTEM PRIVATE ${matio_INCLUDE_DIR})
