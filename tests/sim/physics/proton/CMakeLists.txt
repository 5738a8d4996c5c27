voxdose_test(proton_tests
  SOURCES condensed_test.cpp nuclear_test.cpp stopping_test.cpp
  LIBRARIES voxdose_sim)
