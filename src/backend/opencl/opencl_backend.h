// The `opencl` backend: kernels that are generated for the shapes at hand.
#pragma once

#include "backend/backend.h"
#include "backend/opencl/devices.h"

namespace treadle::opencl {

std::unique_ptr<backend::Backend> create_backend(const DeviceInfo& device);

}  // namespace treadle::opencl
