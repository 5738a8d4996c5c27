# The Python package. `cmake --install --component python` lays it out as site-packages has it.

find_package(Python 3.10 COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "voxdose: the headers of Python 3.10 or later are missing. On Debian or Ubuntu: "
                      "sudo apt-get install python3-dev")
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The module and the command share one copy of the engine, with its data and its code for every GPU.
add_library(voxdose_shared SHARED ${PROJECT_SOURCE_DIR}/app/main.cpp)
target_link_libraries(voxdose_shared PRIVATE -Wl,--whole-archive $<TARGET_FILE:voxdose_app> $<TARGET_FILE:voxdose_io>
  $<TARGET_FILE:voxdose_sim> -Wl,--no-whole-archive voxdose_app)
target_link_options(voxdose_shared PRIVATE LINKER:--exclude-libs,libcudart_static.a LINKER:-Bsymbolic-functions)
set_target_properties(voxdose_shared PROPERTIES OUTPUT_NAME voxdose INSTALL_RPATH_USE_LINK_PATH ON)

file(CONFIGURE OUTPUT empty.c CONTENT "")  # The library has main.
add_executable(voxdose_launcher ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(voxdose_launcher PRIVATE voxdose_shared)
set_target_properties(voxdose_launcher PROPERTIES OUTPUT_NAME voxdose INSTALL_RPATH $ORIGIN/../lib)

nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN voxdose
  native/bridge.cpp native/held_result.cpp native/module.cpp)
get_target_property(nanobind_library _native LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX ^nanobind)
target_compile_options(${nanobind_library} PRIVATE -Wno-shadow)
target_link_libraries(_native PRIVATE voxdose_shared fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib INSTALL_RPATH_USE_LINK_PATH ON)

set(in_python COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _native LIBRARY DESTINATION voxdose ${in_python})
install(TARGETS voxdose_shared LIBRARY DESTINATION voxdose/lib ${in_python})
install(TARGETS voxdose_launcher RUNTIME DESTINATION voxdose/bin ${in_python})
if(TARGET voxdose_mpi)
  install(TARGETS voxdose_mpi LIBRARY DESTINATION voxdose/lib/voxdose ${in_python})
endif()
install(DIRECTORY voxdose DESTINATION . ${in_python} PATTERN __pycache__ EXCLUDE)
install(FILES voxdose_command.py DESTINATION . ${in_python})
voxdose_install_manual(voxdose/share/voxdose ${in_python})
