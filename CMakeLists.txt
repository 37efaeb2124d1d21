cmake_minimum_required(VERSION 3.25)
project(treadle VERSION 0.1.0 LANGUAGES CXX)

option(TREADLE_BUILD_TOOL "Build the command-line tool" ON)
option(TREADLE_BUILD_PLUGINS "Build the plug-ins for other runtimes" ON)
option(TREADLE_BUILD_PYTHON "Build the Python extension" OFF)
option(TREADLE_BUILD_TESTS "Build the C++ tests" OFF)
option(TREADLE_BUILD_FUZZERS "Build the fuzzers; see the sanitize and fuzz presets" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# -O3 costs build time and size everywhere; the few files that gain by it ask for it.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# GCC sees faults in Abseil's InlinedVector that are none: it copies unused capacity on purpose, and
# GCC mixes up the sizes of its instances once it has merged their identical functions.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized;-Wno-array-bounds>")

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/wheel.cmake)
include(GNUInstallDirs)
include(cmake/units.cmake)

# The few headers that the library and its front ends share.
add_library(treadle_common INTERFACE)
target_include_directories(treadle_common INTERFACE common)
find_path(FP16_HEADERS fp16.h REQUIRED)
target_include_directories(treadle_common SYSTEM INTERFACE ${FP16_HEADERS})

# Where the plug-ins are built, so that the build folder is laid out as a prefix is.
set(plugin_folder ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

add_subdirectory(src)
include(cmake/shared_library.cmake)
if(TREADLE_BUILD_TOOL)
  add_subdirectory(cli)
endif()
if(TREADLE_BUILD_PLUGINS)
  add_subdirectory(plugins)
endif()
if(TREADLE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(TREADLE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/driver)
endif()
if(TREADLE_BUILD_TESTS OR TREADLE_BUILD_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
