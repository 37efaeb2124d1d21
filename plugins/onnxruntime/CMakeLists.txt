# ONNX Runtime's plug-in provider. It needs two headers, of release 1.24 or later, and links nothing
# of ONNX Runtime's. scripts/build puts those of a pinned release into build/onnxruntime.
find_path(ONNXRUNTIME_HEADERS onnxruntime_ep_c_api.h
  HINTS ${PROJECT_SOURCE_DIR}/build/onnxruntime/include
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  CMAKE_FIND_ROOT_PATH_BOTH)
if(ONNXRUNTIME_HEADERS)
  file(STRINGS ${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h version REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${version}")
endif()
if(NOT version GREATER_EQUAL 24)
  message(WARNING "The provider for ONNX Runtime is left out. To build it, set ONNXRUNTIME_HEADERS "
    "to the folder of onnxruntime_c_api.h and onnxruntime_ep_c_api.h, of release 1.24 or later.")
  return()
endif()

add_plugin(onnxruntime_providers_treadle
  CreateEpFactories ReleaseEpFactory treadle_onnxruntime_report)
target_include_directories(onnxruntime_providers_treadle SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
