# The shared library, and the files with which other projects find it once it is installed.
include(CMakePackageConfigHelpers)

# It is made of the static library's objects, so nothing is compiled twice.
add_library(treadle_shared SHARED $<TARGET_OBJECTS:treadle> $<TARGET_OBJECTS:treadle_cold>)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(treadle_shared PROPERTIES
  OUTPUT_NAME treadle EXPORT_NAME treadle LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  SOVERSION ${PROJECT_VERSION_MAJOR})
# A wheel has no symbolic links, so there the file itself bears the name that the loader asks for.
if(NOT SKBUILD)
  set_target_properties(treadle_shared PROPERTIES VERSION ${PROJECT_VERSION})
endif()
target_include_directories(treadle_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(treadle_shared INTERFACE cxx_std_20)
target_link_libraries(treadle_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(treadle_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:--gc-sections LINKER:-Bsymbolic-functions)
# A host may close a plug-in, and so this, while our threads still run.
target_link_options(treadle_shared PRIVATE LINKER:-z,nodelete)

install(TARGETS treadle_shared EXPORT treadle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/treadle TYPE INCLUDE)
install_in_wheel(treadle_shared)

# For find_package. The library has no dependencies to find, so its targets are all that is needed.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/treadle)
install(EXPORT treadle NAMESPACE treadle:: FILE treadle-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(treadle-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/treadle-config-version.cmake DESTINATION ${package_folder})

# For pkg-config. The paths are relative, as `cmake --install --prefix` may choose the place later.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE headers_from_library)
configure_file(${CMAKE_CURRENT_LIST_DIR}/treadle.pc.in treadle.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/treadle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
