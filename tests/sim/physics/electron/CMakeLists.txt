voxdose_test(electron_tests
  SOURCES hard_events_test.cpp scattering_test.cpp stopping_test.cpp
  LIBRARIES voxdose_sim)
