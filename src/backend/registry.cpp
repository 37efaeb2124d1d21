#include "backend/registry.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/opencl/opencl_backend.h"
#include "backend/reference/reference_backend.h"
#include "base/error.h"

namespace treadle {

std::vector<Device> devices() {
  std::vector<Device> list;
  for (const opencl::DeviceInfo& device : opencl::all_devices()) list.push_back(device.description);
  list.push_back(cpu::describe_device());
  list.push_back(reference::describe_device());
  return list;
}

namespace backend {
namespace {

/// More threads than this can only be a mistake.
constexpr int kMostThreads = 1024;

std::unique_ptr<Backend> create_backend(std::string_view name, const Options& options) {
  constexpr std::string_view kOpenClDevice = "opencl:";
  if (name == "cpu") return cpu::create_backend(options.threads);
  if (name == "reference") return reference::create_backend();
  if (name == "opencl") return opencl::create_backend(opencl::choose_device(""));
  if (name.starts_with(kOpenClDevice)) {
    return opencl::create_backend(opencl::choose_device(name.substr(kOpenClDevice.size())));
  }
  fail(ErrorCode::invalid_argument,
       "there is no backend '{}'; choose among 'opencl', 'cpu' and 'reference'", name);
}

/// An OpenCL device that is the CPU would only be a slower `cpu`.
std::vector<std::string> default_names() {
  const std::vector<opencl::DeviceInfo>& devices = opencl::all_devices();
  if (devices.empty() || devices[0].description.kind == "cpu") return {"cpu"};
  return {"opencl", "cpu"};
}

}  // namespace

Backends create_backends(const Options& options) {
  if (options.threads < 0 || options.threads > kMostThreads) {
    fail(ErrorCode::invalid_argument, "threads should be from 0 (for all cores) to {}, not {}",
         kMostThreads, options.threads);
  }
  Backends backends;
  for (const std::string& name : options.backends.empty() ? default_names() : options.backends) {
    backends.push_back(create_backend(name, options));
  }
  return backends;
}

}  // namespace backend
}  // namespace treadle
