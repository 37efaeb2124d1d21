// The `opencl` backend: kernels that are generated for the shapes at hand.
#pragma once

#include "backend/factory.h"
#include "backend/opencl/driver/devices.h"

namespace treadle::opencl {

const backend::Factory& factory();

std::unique_ptr<backend::Backend> create_backend(const DeviceInfo& device,
                                                 const backend::Settings& settings = {});

}  // namespace treadle::opencl
