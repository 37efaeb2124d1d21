#include "backend/opencl/driver/drivers.h"

#include <algorithm>

#include "platform/dynamic_library.h"

namespace treadle::opencl {
namespace {

using ListPlatforms = decltype(&clGetPlatformIDs);
using LookUp = decltype(&clGetExtensionFunctionAddressForPlatform);

std::vector<cl_platform_id> list_platforms(ListPlatforms list) {
  cl_uint count = 0;
  if (list == nullptr || list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> ids(count);
  if (list(count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

Platform with_extensions(Api api, cl_platform_id id, LookUp look_up) {
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    if (look_up != nullptr) function = reinterpret_cast<Function>(look_up(id, name));
  };
  find(api.import_memory, "clImportMemoryARM");
  find(api.command_buffers.create, "clCreateCommandBufferKHR");
  find(api.command_buffers.add_launch, "clCommandNDRangeKernelKHR");
  find(api.command_buffers.finalize, "clFinalizeCommandBufferKHR");
  find(api.command_buffers.enqueue, "clEnqueueCommandBufferKHR");
  find(api.command_buffers.release, "clReleaseCommandBufferKHR");
  return {api, id};
}

/// A library that exports the API's functions: the loader, or a driver that stands in for it.
std::vector<Platform> platforms_of_loader(const DynamicLibrary& library) {
  Api api;
  bool is_complete = true;
#define TREADLE_LOAD(name)                                \
  api.name = library.function<decltype(api.name)>(#name); \
  is_complete &= api.name != nullptr;
  TREADLE_OPENCL_FUNCTIONS(TREADLE_LOAD)
#undef TREADLE_LOAD
  if (!is_complete) return {};
  const auto look_up = library.function<LookUp>("clGetExtensionFunctionAddressForPlatform");
  std::vector<Platform> platforms;
  for (cl_platform_id id : list_platforms(library.function<ListPlatforms>("clGetPlatformIDs"))) {
    platforms.push_back(with_extensions(api, id, look_up));
  }
  return platforms;
}

/// A driver that is made for the loader. Each of its objects starts with its table of functions.
std::vector<Platform> platforms_of_driver(const DynamicLibrary& library) {
  const auto look_up = library.function<void* (*)(const char*)>("clGetExtensionFunctionAddress");
  if (look_up == nullptr) return {};
  const auto list = reinterpret_cast<ListPlatforms>(look_up("clIcdGetPlatformIDsKHR"));
  std::vector<Platform> platforms;
  for (cl_platform_id id : list_platforms(list)) {
    const cl_icd_dispatch& table = **reinterpret_cast<const cl_icd_dispatch* const*>(id);
    Api api;
#define TREADLE_COPY(name) api.name = table.name;
    TREADLE_OPENCL_FUNCTIONS(TREADLE_COPY)
#undef TREADLE_COPY
    platforms.push_back(with_extensions(api, id, table.clGetExtensionFunctionAddressForPlatform));
  }
  return platforms;
}

}  // namespace

std::vector<Platform> find_platforms() {
  std::vector<Platform> platforms;
  const auto add = [&](const char* name, auto platforms_of) {
    const std::optional<DynamicLibrary> library = DynamicLibrary::load(name);
    if (!library) return;
    for (const Platform& platform : platforms_of(*library)) {
      if (std::ranges::count(platforms, platform.id, &Platform::id) == 0) {
        platforms.push_back(platform);
      }
    }
  };
  add("libOpenCL.so.1", platforms_of_loader);
  if (platforms.empty()) add("libOpenCL.so", platforms_of_loader);
  // Boards, and containers on them, may have only the vendor's library, which is its own loader.
  for (const char* name :
       {"libmali.so.1", "libmali.so", "libGLES_mali.so", "libOpenCL_adreno.so"}) {
    if (platforms.empty()) add(name, platforms_of_loader);
    if (platforms.empty()) add(name, platforms_of_driver);
  }
  // Containers are given NVIDIA's driver, but seldom the file that tells the loader of it.
  add("libnvidia-opencl.so.1", platforms_of_driver);
  return platforms;
}

}  // namespace treadle::opencl
