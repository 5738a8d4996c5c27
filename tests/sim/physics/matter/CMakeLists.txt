voxdose_test(matter_test SOURCES matter_test.cpp LIBRARIES voxdose_sim)
