# The plug-ins through which other runtimes use treadle. Each folder with a CMakeLists.txt is one.

# add_plugin(NAME ENTRY_POINT... [FOLDER NAME]): makes libNAME.so of the calling folder's sources and
# those in common/. It exports nothing but the C functions that its host looks up. It lies beside
# libtreadle, or in a folder of its own there.
function(add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" FOLDER "")
  set(library_folder $ORIGIN)
  if(plugin_FOLDER)
    set(subfolder /${plugin_FOLDER})
    set(library_folder $ORIGIN/..)
  endif()
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${root}/common/*.cpp)
  add_library(${name} MODULE ${sources})
  compile_by_folder(${name})
  target_include_directories(${name} PRIVATE ${root})
  link_shared_treadle(${name} ${library_folder})
  target_link_libraries(${name} PRIVATE treadle_common)

  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: ${plugin_UNPARSED_ARGUMENTS}; local: *; };\n")
  # It stays loaded, as the library does: the library's threads may still hold its callbacks.
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:-z,nodelete)
  set_target_properties(${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${plugin_folder}${subfolder} LINK_DEPENDS ${exports})

  install(TARGETS ${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}${subfolder})
  install_in_wheel(${name} ${subfolder})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
