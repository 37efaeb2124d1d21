// The variants of a fused op, and the kernels of each.
#pragma once

#include "backend/opencl/codegen/generate.h"
#include "backend/opencl/compile/fusion/fused_ops.h"

namespace treadle::opencl {

/// In both, `task` is that of the fused op's first group.
Candidates candidates_for(const FusedOp& fused_op, const Task& task);
Kernels generate(const FusedOp& fused_op, const Task& task);

/// The one with the least that a driver can get wrong: no local memory, and nothing fused.
Variant plain_variant(const Traits& traits);

}  // namespace treadle::opencl
