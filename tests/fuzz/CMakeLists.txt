# The libFuzzer targets. Other builds only compile them, so that they keep up with the code.
set(tool ${PROJECT_SOURCE_DIR}/cli)
foreach(name IN ITEMS array cache model nnapi text)
  add_library(${name}_harness OBJECT ${name}_fuzzer.cpp)
  target_include_directories(${name}_harness PRIVATE ${tool})
  target_link_libraries(${name}_harness PUBLIC treadle treadle_private)
  if(TREADLE_BUILD_FUZZERS)
    add_executable(${name}_fuzzer)
    target_link_libraries(${name}_fuzzer PRIVATE ${name}_harness tool_parsers)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()

if(TREADLE_BUILD_FUZZERS)
  file(GLOB nnapi CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plugins/nnapi/*.cpp)
  target_sources(nnapi_fuzzer PRIVATE ${nnapi})
  target_include_directories(nnapi_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/plugins)

  include(${tool}/dependencies.cmake)
  set(parsers formats/encoding.cpp formats/npy.cpp formats/npz.cpp formats/text_tensor.cpp
    formats/zip.cpp support/text.cpp support/warning.cpp
    tensors/describe.cpp tensors/elements.cpp)
  list(TRANSFORM parsers PREPEND ${tool}/)
  add_library(tool_parsers STATIC ${parsers})
  target_include_directories(tool_parsers PRIVATE ${tool})
  target_link_libraries(tool_parsers PRIVATE treadle treadle_private tool_format_libraries)
endif()
