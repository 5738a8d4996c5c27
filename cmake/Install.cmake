# `cmake --install`, and the packages that CPack makes of it. See docs/how-to/install.md.

include(GNUInstallDirs)

install(TARGETS voxdose)
# Libraries from outside the system's folders, such as a cluster's modules, are still found once installed.
set_target_properties(voxdose PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
if(TARGET voxdose_mpi)
  cmake_path(SET module_folder NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/voxdose)  # Where app/launch.cpp looks.
  install(TARGETS voxdose_mpi DESTINATION ${module_folder})
  set_target_properties(voxdose_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# The headers include each other from the root of the repository, so that has a folder of its own.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/voxdose)
install(DIRECTORY include/voxdose/ hashing sim io DESTINATION ${headers} FILES_MATCHING PATTERN *.h PATTERN page EXCLUDE)
set_target_properties(voxdose_sim PROPERTIES EXPORT_NAME sim)
set_target_properties(voxdose_io PROPERTIES EXPORT_NAME io)
install(TARGETS voxdose_sim voxdose_io EXPORT voxdoseTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${headers})
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/voxdose)
install(EXPORT voxdoseTargets NAMESPACE voxdose:: DESTINATION ${package})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(voxdoseConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/voxdoseConfig.cmake ${PROJECT_BINARY_DIR}/voxdoseConfigVersion.cmake DESTINATION ${package})

# voxdose_install_manual(FOLDER [INSTALL-OPTION ...]) lays it out as in the repository, so that its links hold.
function(voxdose_install_manual folder)
  foreach(file IN ITEMS README.md CHANGELOG.md CONTRIBUTING.md LICENSE data/README.md tests/reference/README.md)
    cmake_path(GET file PARENT_PATH parent)
    install(FILES ${PROJECT_SOURCE_DIR}/${file} DESTINATION ${folder}/${parent} ${ARGN})
  endforeach()
  foreach(part IN ITEMS configs docs examples schema)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${part} DESTINATION ${folder} USE_SOURCE_PERMISSIONS ${ARGN}
      PATTERN *.h5 EXCLUDE PATTERN *.html EXCLUDE PATTERN __pycache__ EXCLUDE)
  endforeach()
endfunction()
# Not under share/doc, which the small images of Debian and Ubuntu leave out.
voxdose_install_manual(${CMAKE_INSTALL_DATADIR}/voxdose)

# The physics data is in the program, so its credits and terms go with the licence.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS LICENSE data/README.md)
file(READ LICENSE licence)
file(READ data/README.md credits)
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${licence}\n${credits}")
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME voxdose-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR voxdose)
set(CPACK_PACKAGE_CONTACT "The voxdose project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Monte Carlo dose on a voxel grid, with exact uncertainty")
set(processors "the CPU")
if(VOXDOSE_HAS_CUDA)
  string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
  list(JOIN architectures ", sm_" architectures)
  string(APPEND processors ", or on an NVIDIA GPU with a driver for CUDA ${CUDAToolkit_VERSION_MAJOR}\n"
    "(built for sm_${architectures})")
endif()
set(CPACK_PACKAGE_DESCRIPTION "It runs on ${processors}.\nIt is for research, and is not a medical device.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
if(TARGET voxdose_mpi)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
endif()
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS  # Whatever the builder's umask.
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/DebianDepends.cmake)
set(CPACK_VOXDOSE_BUILD_DIR ${PROJECT_BINARY_DIR})
include(CPack)
