// Dropping the groups that move what others have computed, by having those store it in place.
#pragma once

#include <vector>

#include "backend/opencl/compile/storage.h"

namespace treadle::opencl {

/// Adds the routes to `storage`, and returns the groups that still need kernels.
std::vector<const backend::Group*> plan_routes(const ir::Graph& graph,
                                               const backend::Schedule& schedule, Storage& storage);

/// Whether its expression can fail a run. The error names one node of a launch.
bool can_fail(const backend::Group& group);

}  // namespace treadle::opencl
