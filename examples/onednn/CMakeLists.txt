# A project of its own: a backend for treadle, which needs only treadle's headers and oneDNN 2.
cmake_minimum_required(VERSION 3.25)
project(treadle_onednn LANGUAGES CXX)

find_package(treadle REQUIRED)
find_package(OpenMP REQUIRED)
find_library(DNNL dnnl REQUIRED)

add_library(treadle_onednn MODULE backend.cpp)
set_target_properties(treadle_onednn PROPERTIES CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden)
target_include_directories(treadle_onednn PRIVATE
  $<TARGET_PROPERTY:treadle::treadle,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(treadle_onednn PRIVATE ${DNNL} OpenMP::OpenMP_CXX)
