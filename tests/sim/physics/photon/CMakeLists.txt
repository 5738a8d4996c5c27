voxdose_test(photon_test
  SOURCES absorption_test.cpp scattering_test.cpp tables_test.cpp
  LIBRARIES voxdose_sim)
