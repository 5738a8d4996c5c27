add_library(voxdose_test_problems STATIC problems.cpp)
target_link_libraries(voxdose_test_problems PUBLIC voxdose_sim voxdose_test_support)
target_precompile_headers(voxdose_test_problems REUSE_FROM voxdose_test_support)

voxdose_test(engine_tests
  SOURCES
    beamline_test.cpp
    dose_test.cpp
    fano_test.cpp
    general_sources_test.cpp
    geometry_test.cpp
    influence_test.cpp
    invariants_test.cpp
    magnetic_field_test.cpp
    lanes_test.cpp
    linac_test.cpp
    lock_step_test.cpp
    protons_test.cpp
    scoring_test.cpp
    sources_test.cpp
    tally_test.cpp
    thin_matter_test.cpp
    way_in_test.cpp
  LIBRARIES voxdose_test_problems voxdose_synthetic)
