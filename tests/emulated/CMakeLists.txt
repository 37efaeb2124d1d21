# The differential test of the `cpu` backend, and the tests of what only Arm has, for a cross
# compiler. To keep the build short it has only the layers that those need, and optimises only the
# code in which their time goes.
cmake_minimum_required(VERSION 3.25)
project(treadle_emulated LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(src ${root}src)
set(unit ${root}tests/unit)
set(GOOGLETEST_SOURCES /usr/src/googletest CACHE PATH "GoogleTest, which is built here too")
include(${root}cmake/units.cmake)
include_directories(${root}include ${root}common ${src} ${unit})
include_directories(SYSTEM ${GOOGLETEST_SOURCES}/googletest ${GOOGLETEST_SOURCES}/googletest/include
  ${GOOGLETEST_SOURCES}/googlemock/include)

file(GLOB kernels CONFIGURE_DEPENDS ${src}/backend/cpu/targets/*.cpp)
add_library(kernels OBJECT ${kernels})
set_target_properties(kernels PROPERTIES UNITY_BUILD OFF)
target_compile_options(kernels PRIVATE -O2 -Wall -Wextra -Wno-missing-field-initializers
  -Wno-maybe-uninitialized -Werror)

set(plain ${src}/eval/matmul.cpp ${src}/eval/window.cpp ${src}/ir/numbers.cpp)
add_library(plain OBJECT ${plain})
target_compile_options(plain PRIVATE -O1)

set(layers util platform core cache ir eval backend/common backend/cpu backend/reference)
list(TRANSFORM layers REPLACE ".+" "${src}/\\0/*.cpp")
file(GLOB_RECURSE rest CONFIGURE_DEPENDS ${layers} ${unit}/backend/differential/*.cpp)
list(APPEND rest ${src}/backend/factory.cpp ${src}/backend/settings.cpp
  ${src}/passes/folding_builder.cpp ${src}/passes/peephole.cpp ${src}/passes/sensitivity.cpp)
list(REMOVE_ITEM rest ${kernels} ${plain} ${unit}/backend/differential/opencl_subjects.cpp
  ${unit}/backend/differential/library_subjects.cpp)

add_executable(differential ${rest} ${unit}/support/tensors.cpp no_opencl.cpp
  half_arithmetic_test.cpp ${unit}/backend/cpu/unpacking_test.cpp
  ${GOOGLETEST_SOURCES}/googletest/src/gtest-all.cc
  ${GOOGLETEST_SOURCES}/googletest/src/gtest_main.cc)
compile_by_folder(differential)
set_source_files_properties(${src}/util/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(differential PRIVATE kernels plain)
target_precompile_headers(differential PRIVATE
  <algorithm> <cmath> <filesystem> <functional> <map> <memory> <optional> <random> <set> <span>
  <string> <thread> <variant> <vector> <fmt/core.h> ${src}/ir/graph_builder.h)
