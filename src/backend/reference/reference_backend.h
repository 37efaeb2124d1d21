// The `reference` backend: src/eval's kernels, node by node, with nothing fused or shared.
#pragma once

#include "backend/backend.h"

namespace treadle::reference {

Device describe_device();
std::unique_ptr<backend::Backend> create_backend();

}  // namespace treadle::reference
