# The C++ tests. They may include the library's private headers.
find_package(GTest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources})
compile_by_folder(unit_tests)
target_link_libraries(unit_tests PRIVATE treadle treadle_private GTest::gmock GTest::gtest_main)
target_include_directories(unit_tests PRIVATE .)
set_source_files_properties(import/operator_list_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TREADLE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
# Their time goes into the library, so optimising them would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h> <gtest/gtest.h>)

# A few processes, not one for each test: starting an OpenCL driver takes longer than most tests.
# PoCL has no subgroups, so scripts/test_gpus runs their tests.
add_test(NAME core COMMAND unit_tests --gtest_filter=-*Differential*:Variants.*Subgroups*)
foreach(subject IN ITEMS opencl_discrete opencl_mobile cpu)
  add_test(NAME differential_${subject}
    COMMAND unit_tests --gtest_filter=*Differential*/${subject}_*)
endforeach()
