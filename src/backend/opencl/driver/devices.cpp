#include "backend/opencl/driver/devices.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <set>
#include <tuple>

#include "backend/opencl/driver/properties.h"
#include "core/error.h"
#include "platform/threads/background.h"
#include "platform/threads/fork_barrier.h"

namespace treadle::opencl {
namespace {

Device describe(const Properties& device) {
  const char* not_gpu = device.is_of_type(CL_DEVICE_TYPE_CPU) ? "cpu" : "accelerator";
  return {.backend = "opencl",
          .name = device.text(CL_DEVICE_NAME),
          .kind = device.is_of_type(CL_DEVICE_TYPE_GPU) ? "gpu" : not_gpu,
          .details = fmt::format("{}, {}, driver {}, {} compute units, {} MiB",
                                 device.text(CL_DEVICE_VENDOR), device.text(CL_DEVICE_VERSION),
                                 device.text(CL_DRIVER_VERSION),
                                 device.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS),
                                 device.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) >> 20U),
          .why_left_out = why_unusable(device)};
}

/// Where two drivers list one GPU, that of its maker serves it.
void leave_out_duplicates(std::vector<DeviceInfo>& devices) {
  std::set<std::array<unsigned, 3>> taken;
  for (const bool is_mesa : {false, true}) {
    for (DeviceInfo& device : devices) {
      const Properties properties(device.platform.api, device.id);
      if (!device.is_usable || is_driven_by_mesa(properties) != is_mesa) continue;
      const auto address = pci_address(properties);
      if (address && !taken.insert(*address).second) {
        device.description.why_left_out = "another driver serves the same GPU";
      }
    }
  }
}

std::vector<cl_device_id> list_devices(const Platform& platform) {
  const auto list = platform.api.clGetDeviceIDs;
  cl_uint count = 0;
  if (list(platform.id, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> ids(count);
  if (list(platform.id, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

std::atomic<bool> has_asked_drivers = false;
const std::vector<DeviceInfo> kNoDevices;

std::vector<DeviceInfo> ask_drivers() {
  // A child that is forked while a library is half loaded may not be able to load another.
  const ForkBarrier barrier(ForkBarrier::Kind::yielding);
  std::vector<DeviceInfo> devices = find_devices(find_platforms());
  stop_background_first_at_exit();
  return devices;
}

}  // namespace

std::vector<DeviceInfo> find_devices(std::span<const Platform> platforms) {
  std::vector<DeviceInfo> devices;
  for (const Platform& platform : platforms) {
    watch_for_forks();
    for (cl_device_id id : list_devices(platform)) {
      const Properties device(platform.api, id);
      const Device description = describe(device);
      devices.push_back(
          {platform, id, description, read_traits(device), description.why_left_out.empty()});
    }
  }
  leave_out_duplicates(devices);
  std::ranges::stable_sort(devices, {}, [](const DeviceInfo& device) {
    const Device& listed = device.description;
    return std::tuple(!listed.why_left_out.empty(), listed.kind != "gpu", listed.kind == "cpu");
  });
  for (size_t index = 0; index < devices.size(); ++index) {
    devices[index].description.id = fmt::format("opencl:{}", index);
  }
  return devices;
}

const std::vector<DeviceInfo>& all_devices() {
  if (!has_asked_drivers) {
    // If the parent was asking at the fork, that will never end here.
    if (is_forked()) return kNoDevices;
    watch_for_forks();
  }
  static const std::vector<DeviceInfo> devices = ask_drivers();
  has_asked_drivers = true;
  return devices;
}

bool are_devices_known() { return has_asked_drivers; }

}  // namespace treadle::opencl
