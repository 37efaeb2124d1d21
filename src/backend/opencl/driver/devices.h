// The OpenCL devices on this machine.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "backend/opencl/driver/drivers.h"
#include "backend/opencl/driver/traits.h"
#include "backend/opencl/tune/variant.h"
#include "core/hash.h"
#include "treadle/devices.h"

namespace treadle::opencl {

struct DeviceInfo {
  Platform platform;
  cl_device_id id = nullptr;
  Device description;
  Traits traits;
  bool is_usable = true;

  /// Whether another variant stands in for one that is wrong or does not build.
  bool hides_faults = true;
  /// Lets a test filter the variants of each fused op. It must leave at least one.
  std::function<void(Candidates&)> filter_variants = nullptr;

  /// Changes with the device's name and version, and with the driver's version.
  Hash identity() const { return hash_of(description.name + "\n" + description.details); }
};

/// The GPUs, then the accelerators, then the rest, and last those that are left out.
std::vector<DeviceInfo> find_devices(std::span<const Platform> platforms);

/// Those of all drivers, which are asked once in a process.
const std::vector<DeviceInfo>& all_devices();
bool are_devices_known();

}  // namespace treadle::opencl
