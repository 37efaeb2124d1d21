# The Python files that `treadle exec` puts on PYTHONPATH. They lie in a folder beside the plug-ins,
# which the tool finds by its path from the tool's own.
set(hook treadle-exec)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libraries_from_tool)
set_source_files_properties(commands/exec.cpp PROPERTIES
  COMPILE_DEFINITIONS TREADLE_EXEC_HOOK="${libraries_from_tool}/${hook}")

set(hook_sources ${PROJECT_SOURCE_DIR}/python/exec)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${hook_sources} ${hook_sources}/*.py)
foreach(module IN LISTS modules)
  configure_file(${hook_sources}/${module} ${plugin_folder}/${hook}/${module} COPYONLY)
endforeach()

function(install_hook libraries)
  install(DIRECTORY ${hook_sources}/ DESTINATION ${libraries}/${hook} ${ARGN}
    FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
endfunction()

install_hook(${CMAKE_INSTALL_LIBDIR})
if(SKBUILD)
  install_hook(treadle/${package_prefix}/lib ${wheel_only})
endif()
