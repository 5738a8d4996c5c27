# This build, installed and packaged. scripts/check-install does the same from a fresh clone.

foreach(case IN ITEMS Installed Missing Packages)
  voxdose_python_test(Install.${case} install_test.${case})
  set_property(TEST Install.${case} APPEND PROPERTY ENVIRONMENT CMAKE_PROGRAM=${CMAKE_COMMAND})
  set_tests_properties(Install.${case} PROPERTIES LABELS slow RESOURCE_LOCK install_manifest)
endforeach()
