# What the program says of itself, against what it does: its help, its schema and its limits.
# Also the links of the manual.

foreach(case IN ITEMS help_test.Help includes_test.Includes limits_test.Limits links_test.Links schema_test.Schema
    schema_test.SchemaAndProgram)
  string(REGEX REPLACE ".*\\." "Manual." name ${case})
  voxdose_python_test(${name} ${case})
endforeach()
set_tests_properties(Manual.Limits PROPERTIES LABELS slow)  # The sanitizers cannot start under a memory cap.
set_tests_properties(Manual.SchemaAndProgram PROPERTIES LABELS slow)
