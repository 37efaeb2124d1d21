# The library. Each folder is a layer; docs/architecture.md says which may include which.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cold_sources CONFIGURE_DEPENDS import/*.cpp)
list(REMOVE_ITEM sources ${cold_sources})
add_library(treadle STATIC ${sources} $<TARGET_OBJECTS:treadle_cold>)
add_library(treadle::treadle ALIAS treadle)
compile_by_folder(treadle)

# What it takes to include the private headers. fmt's larger functions are compiled once, in
# util/format.cpp, so that no libfmt is needed at run time and no other file pays for them.
add_library(treadle_private INTERFACE)
get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(treadle_private INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
find_path(ABSEIL_HEADERS absl/container/inlined_vector.h REQUIRED)
target_include_directories(treadle_private SYSTEM INTERFACE ${fmt_headers} ${ABSEIL_HEADERS})
target_link_libraries(treadle_private INTERFACE treadle_common)

target_include_directories(treadle PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(treadle PUBLIC cxx_std_20)
target_link_libraries(treadle PRIVATE
  treadle_private Threads::Threads nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(util/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(api/version.cpp PROPERTIES
  COMPILE_DEFINITIONS TREADLE_VERSION="${PROJECT_VERSION}")

# The importers are a quarter of the code, and most of it runs once or never. So they are built for
# size. They are linked last, since the first copy of an inline function serves all.
add_library(treadle_cold OBJECT ${cold_sources})
compile_by_folder(treadle_cold)
target_compile_options(treadle_cold PRIVATE $<$<CONFIG:Release>:-Os>)
target_include_directories(treadle_cold PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(treadle_cold PRIVATE treadle_private nlohmann_json::nlohmann_json)

# Highway's intrinsics need their immediate operands folded, so its kernels are optimised even in a
# debug build. They are unrolled so far that the sanitize preset has to give them lighter checks.
set(TREADLE_KERNEL_FLAGS "" CACHE STRING "More compiler flags for the CPU's vector kernels")
mark_as_advanced(TREADLE_KERNEL_FLAGS)
file(GLOB cpu_targets CONFIGURE_DEPENDS backend/cpu/targets/*.cpp)
set_source_files_properties(${cpu_targets} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>
  COMPILE_FLAGS "${TREADLE_KERNEL_FLAGS}" SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# The OpenCL templates become string literals.
set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/backend/opencl/kernels)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_templates.inc)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed_kernels.cmake)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS ${kernels}/*.cl)
add_custom_command(OUTPUT ${embedded} DEPENDS ${templates} ${embed}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${kernels} -DOUTPUT=${embedded} -P ${embed})
target_sources(treadle PRIVATE ${embedded})
set_source_files_properties(backend/opencl/codegen/source.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# Parsing these is most of the time that a small file takes.
foreach(target IN ITEMS treadle treadle_cold)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <cmath> <filesystem> <functional> <map> <memory> <mutex> <optional> <set> <span>
    <string> <variant> <vector> <absl/container/inlined_vector.h> <fmt/core.h>)
endforeach()
