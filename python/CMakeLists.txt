# The extension behind the Python package.

# With Development.SABIModule, one binary serves Python 3.12 and all later ones.
if(SKBUILD)
  set(stable_abi ${SKBUILD_SABI_COMPONENT})
elseif(CMAKE_VERSION VERSION_GREATER_EQUAL 3.26)
  set(stable_abi Development.SABIModule)
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})

execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(treadle_python STABLE_ABI NB_SUPPRESS_WARNINGS
  native/arrays.cpp native/model.cpp native/module.cpp native/options.cpp native/session.cpp)
# nanobind's own sources are compiled here too, but their warnings are not ours to mend.
get_directory_property(nanobind_targets BUILDSYSTEM_TARGETS)
list(REMOVE_ITEM nanobind_targets treadle_python)
set_property(TARGET ${nanobind_targets} APPEND PROPERTY COMPILE_OPTIONS -w)

link_shared_treadle(treadle_python $ORIGIN/${package_prefix}/lib)
target_link_libraries(treadle_python PRIVATE treadle_common)
set_target_properties(treadle_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY treadle)

# Completes the package in the build folder, which can then go on PYTHONPATH.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} treadle/*.py
  treadle/py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/treadle/${package_prefix})
file(MAKE_DIRECTORY ${prefix})
file(CREATE_LINK ${plugin_folder} ${prefix}/lib SYMBOLIC)

if(SKBUILD)
  install(TARGETS treadle_python LIBRARY DESTINATION treadle ${wheel_only})
endif()
