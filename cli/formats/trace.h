// Kernel times in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include <string>
#include <vector>

#include "treadle/plan.h"

namespace treadle::cli {

/// One track for each backend.
std::string serialize_trace(const std::vector<KernelTime>& kernels);

}  // namespace treadle::cli
