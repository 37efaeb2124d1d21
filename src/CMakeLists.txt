# The library. Each folder is a layer; docs/architecture.md says which may include which.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(treadle STATIC ${sources})
add_library(treadle::treadle ALIAS treadle)

target_include_directories(treadle PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_compile_features(treadle PUBLIC cxx_std_20)
target_link_libraries(treadle PRIVATE Threads::Threads nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS TREADLE_VERSION="${PROJECT_VERSION}")

# fmt's larger functions are compiled once, in base/format.cpp, so that no libfmt is needed at run
# time and no other file pays for them.
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(treadle SYSTEM PRIVATE ${fmt_headers})
