// The devices that treadle can compute on.
#pragma once

#include <string>
#include <vector>

#include "treadle/export.h"

namespace treadle {

/// A processor, as one backend sees it.
struct Device {
  std::string id;       ///< What to put in Options::backends, such as "cpu" or "opencl:0".
  std::string backend;  ///< "opencl", "cpu" or "reference".
  std::string name;     ///< Such as "NVIDIA H100 80GB HBM3".
  std::string kind;     ///< "gpu", "cpu" or "accelerator".
  std::string details;  ///< For people: the driver and memory, or the instruction set and cores.
};

/// Every device on this machine: the OpenCL ones, then "cpu" and "reference".
TREADLE_API std::vector<Device> devices();

}  // namespace treadle
