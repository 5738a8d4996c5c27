find_package(nlohmann_json 3.10 REQUIRED)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C CXX HL)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
add_library(voxdose_io STATIC ${sources})
add_library(voxdose::io ALIAS voxdose_io)
target_include_directories(voxdose_io SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})
target_link_libraries(voxdose_io PUBLIC voxdose_sim $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE ${HDF5_HL_LIBRARIES} ${HDF5_LIBRARIES} OpenMP::OpenMP_CXX)
voxdose_precompile(voxdose_io)

# voxdose_io_uses(HEADER LIBRARY...) finds a library by its own files, since the CMake packages of DCMTK and
# OpenJPEG also demand their command-line tools.
function(voxdose_io_uses header first)
  find_path(${first}_INCLUDE_DIR ${header} PATH_SUFFIXES nifti openjpeg-2.5 openjpeg-2.4 REQUIRED)
  target_include_directories(voxdose_io SYSTEM PRIVATE ${${first}_INCLUDE_DIR})
  foreach(name IN ITEMS ${first} ${ARGN})
    find_library(${name}_LIBRARY ${name} REQUIRED)
    target_link_libraries(voxdose_io PRIVATE ${${name}_LIBRARY})
  endforeach()
endfunction()

voxdose_io_uses(archive.h archive)
voxdose_io_uses(charls/charls.h charls)
voxdose_io_uses(dcmtk/dcmdata/dcdatset.h dcmjpeg dcmdata oflog ofstd)
voxdose_io_uses(matio.h matio)
voxdose_io_uses(nifti2_io.h nifti2)
voxdose_io_uses(openjpeg.h openjp2)
voxdose_io_uses(teem/nrrd.h teem)
voxdose_io_uses(zlib.h z)

# The dictionary's folder is named for DCMTK's version. A DCMTK with none has the dictionary compiled in.
file(STRINGS ${dcmjpeg_INCLUDE_DIR}/dcmtk/config/osconfig.h setting REGEX "^#define DCM_DICT_DEFAULT_PATH")
string(REGEX MATCH "[^\":]*dicom\\.dic" dictionary "${setting}")
if(NOT EXISTS "${dictionary}")
  set(dictionary /dev/null)
endif()
voxdose_embed(voxdose_io dicom_dictionary ${dictionary})

foreach(file IN ITEMS page.html style.css
    charts.js colours.js data.js drawing.js lines.js main.js slices.js tables.js)
  cmake_path(GET file STEM name)
  voxdose_embed(voxdose_io report_${name} ${CMAKE_CURRENT_SOURCE_DIR}/report/page/${file})
endforeach()
