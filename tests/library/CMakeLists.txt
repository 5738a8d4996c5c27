# The C++ interface, as a program that includes only the public headers meets it.

voxdose_test(library_sim_test SOURCES plan_test.cpp sim_test.cpp LIBRARIES voxdose_sim)
voxdose_test(library_io_test SOURCES io_test.cpp LIBRARIES voxdose_io)
