# The command-line tool.
find_package(CLI11 REQUIRED)
include(dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(treadle_tool ${sources})
compile_by_folder(treadle_tool)
set_target_properties(treadle_tool PROPERTIES
  OUTPUT_NAME treadle RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

target_include_directories(treadle_tool PRIVATE .)
set(file_libraries tool_format_libraries tool_picture_libraries tool_optional_libraries)
target_link_libraries(treadle_tool PRIVATE
  treadle::treadle treadle_common CLI11::CLI11 nlohmann_json::nlohmann_json ${file_libraries})

# Like the library, the tool compiles fmt once: header-only, it would double the tool's build time.
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(treadle_tool SYSTEM PRIVATE ${fmt_headers})
target_sources(treadle_tool PRIVATE ${PROJECT_SOURCE_DIR}/src/util/format.cpp)

configure_file(ExecuteNetwork ${PROJECT_BINARY_DIR}/ExecuteNetwork COPYONLY)
include(exec_hook.cmake)

function(install_companions programs data)
  install(PROGRAMS ExecuteNetwork DESTINATION ${programs} ${ARGN})
  foreach(name IN ITEMS treadle ExecuteNetwork)
    install(FILES completion.bash DESTINATION ${data}/bash-completion/completions RENAME ${name}
      ${ARGN})
  endforeach()
endfunction()

install(TARGETS treadle_tool)
install_companions(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_DATADIR})

# In a wheel the same objects use the package's shared library. A launcher goes on the PATH.
if(SKBUILD)
  add_executable(treadle_wheel_tool $<TARGET_OBJECTS:treadle_tool>)
  set_target_properties(treadle_wheel_tool PROPERTIES
    OUTPUT_NAME treadle LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  link_shared_treadle(treadle_wheel_tool $ORIGIN/../lib)
  target_link_libraries(treadle_wheel_tool PRIVATE ${file_libraries})
  install_in_wheel(treadle_wheel_tool)
  install(PROGRAMS wheel/treadle DESTINATION ${SKBUILD_SCRIPTS_DIR} ${wheel_only})
  install(PROGRAMS wheel/treadle_path.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME .treadle-path
    ${wheel_only})
  install_companions(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR}/share ${wheel_only})
endif()
