// A layer for the OpenCL loader, which takes it from OPENCL_LAYERS. Every device then reports what
// the pose named by TREADLE_TEST_POSE does.
//
// With TREADLE_TEST_SOURCES, the text of each program is also written to that folder. With
// TREADLE_TEST_HOLLOW, the driver gets kernels that do nothing, which it builds and runs far
// sooner.
#include "poses.h"
// It sets the version that these depend on.
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace treadle::test {
namespace {

const cl_icd_dispatch* next_layer = nullptr;
cl_icd_dispatch own_functions;
const Pose* present_pose = nullptr;

cl_int device_info(cl_device_id device, cl_device_info query, size_t size, void* value,
                   size_t* needed) {
  const std::optional<std::string> answer = posed_answer(*present_pose, query);
  return answer ? give_answer(*answer, size, value, needed)
                : next_layer->clGetDeviceInfo(device, query, size, value, needed);
}

/// Arm's import of the host's memory, which a driver for the CPU uses in place in any case.
cl_mem import_memory(cl_context context, cl_mem_flags flags, const intptr_t* /*properties*/,
                     void* memory, size_t bytes, cl_int* status) {
  return next_layer->clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, memory, status);
}

void* extension_function(cl_platform_id platform, const char* name) {
  return std::string_view(name) == "clImportMemoryARM"
             ? reinterpret_cast<void*>(import_memory)
             : next_layer->clGetExtensionFunctionAddressForPlatform(platform, name);
}

/// Leaves of each kernel its parameters, and its report that it has run.
std::string hollowed(std::string text) {
  constexpr std::string_view kLastKept = "#define ARGUMENTS ";
  constexpr std::string_view kKernel =
      "__kernel void KERNEL_NAME(PARAMETERS) { sign_off(status); }\n";
  for (size_t at = text.find(kLastKept); at != std::string::npos; at = text.find(kLastKept, at)) {
    text.replace(at, text.find("#undef KERNEL_NAME", at) - at, kKernel);
  }
  return text;
}

cl_program create_program(cl_context context, cl_uint count, const char** texts,
                          const size_t* lengths, cl_int* status) {
  if (const char* folder = std::getenv("TREADLE_TEST_SOURCES")) {
    const std::string name = std::to_string(std::hash<std::string_view>()(texts[0])) + ".cl";
    std::ofstream(std::filesystem::path(folder) / name) << texts[0];
  }
  if (std::getenv("TREADLE_TEST_HOLLOW") == nullptr) {
    return next_layer->clCreateProgramWithSource(context, count, texts, lengths, status);
  }
  const std::string text = hollowed(texts[0]);
  const char* start = text.c_str();
  return next_layer->clCreateProgramWithSource(context, 1, &start, nullptr, status);
}

}  // namespace
}  // namespace treadle::test

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" cl_int clGetLayerInfo(cl_layer_info query, size_t size, void* value, size_t* needed) {
  using treadle::test::bytes_of;
  if (query != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  const std::string version = bytes_of<cl_layer_api_version>(CL_LAYER_API_VERSION_100);
  return treadle::test::give_answer(version, size, value, needed);
}

extern "C" cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* next, cl_uint* own_entries,
                              const cl_icd_dispatch** own) {
  using namespace treadle::test;  // NOLINT(google-build-using-namespace)
  const char* key = std::getenv("TREADLE_TEST_POSE");
  present_pose = std::ranges::find(kPoses, std::string_view(key != nullptr ? key : ""), &Pose::key);
  if (present_pose == kPoses.end()) return CL_INVALID_VALUE;
  next_layer = next;
  own_functions.clGetDeviceInfo = device_info;
  own_functions.clGetExtensionFunctionAddressForPlatform = extension_function;
  own_functions.clCreateProgramWithSource = create_program;
  *own_entries = std::min<cl_uint>(entries, sizeof(own_functions) / sizeof(void*));
  *own = &own_functions;
  return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
