// The `reference` backend: src/eval's kernels, node by node, with nothing fused or shared.
#pragma once

#include "backend/factory.h"

namespace treadle::reference {

const backend::Factory& factory();

std::unique_ptr<backend::Backend> create_backend();

}  // namespace treadle::reference
