// Finding the runs of short launches that one launch can replace.
#pragma once

#include <span>
#include <vector>

#include "backend/opencl/driver/traits.h"
#include "backend/opencl/execute/executable.h"

namespace treadle::opencl {

/// Gives the executable its chains, but for their programs, and returns their sources. `sources`
/// are those of its launches.
std::vector<ChainSource> add_chains(Executable& executable, std::span<const KernelSource> sources,
                                    const Traits& traits);

}  // namespace treadle::opencl
