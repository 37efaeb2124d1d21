// The devices that treadle can compute on.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "treadle/export.h"

namespace treadle {

struct Options;

/// A processor, as one backend sees it.
struct Device {
  std::string id;       ///< What to put in Options::backends, such as "cpu" or "opencl:0".
  std::string backend;  ///< "opencl", "cpu", "reference", or the name of a library's.
  std::string name;     ///< Such as "NVIDIA H100 80GB HBM3".
  std::string kind;     ///< "gpu", "cpu" or "accelerator".
  std::string details;  ///< For people: the driver and memory, or the instruction set and cores.
  /// Why treadle never chooses it, such as a driver that is too old. Empty for any other device.
  std::string why_left_out = {};
};

/// Every device on this machine: the OpenCL ones, then "cpu" and "reference".
TREADLE_API std::vector<Device> devices();

/// Those among which a Session with these options chooses. Throws if a backend has no device.
TREADLE_API std::vector<Device> devices(const Options& options);

/// One kernel variant's outcome in a device's self-test.
struct KernelCheck {
  std::string operation;  ///< Such as "convolution, fp16".
  std::string method;     ///< As in a plan.
  std::string failure;    ///< Empty if it gave the result of "reference".
  double milliseconds = 0;
};

/// Runs the kernel variants that a device would be offered, and gives `on_check` each outcome. The
/// most used come first. Returns how many were left untried after `seconds`.
TREADLE_API int check_device(const std::string& id, double seconds,
                             const std::function<void(const KernelCheck&)>& on_check);

}  // namespace treadle
