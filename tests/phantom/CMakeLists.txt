voxdose_test(phantom_test
  SOURCES image_test.cpp samples_test.cpp tables_test.cpp
  LIBRARIES voxdose_io ${z_LIBRARY})

# Another toolkit than the program's compresses this test's slices.
find_path(GDCM_INCLUDE_DIR gdcmImageWriter.h PATH_SUFFIXES gdcm-3.0 gdcm-3.2)
if(GDCM_INCLUDE_DIR)
  foreach(name IN ITEMS gdcmMSFF gdcmDSED gdcmCommon)
    find_library(${name}_LIBRARY ${name} REQUIRED)
    list(APPEND gdcm_libraries ${${name}_LIBRARY})
  endforeach()
  voxdose_test(dicom_test SOURCES dicom_test.cpp LIBRARIES voxdose_io ${gdcm_libraries})
  target_include_directories(dicom_test SYSTEM PRIVATE ${GDCM_INCLUDE_DIR})
else()
  voxdose_skipped_test(Dicom "needs libgdcm-dev")
endif()
