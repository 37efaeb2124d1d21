// What kernels over lines share with others that reduce a line on their way.
#pragma once

#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {

/// Supplies what reduction_groups.cl asks for.
void define_reduction_groups(KernelBuilder& kernel, const SymbolicSplit& split, int64_t group_size);

/// Defines `IS_CENTERED` and `EPSILON`, of a task whose anchor is a Norm.
void define_norm(KernelBuilder& kernel, const Task& task);

/// With subgroups too, if its anchor is a reduction that they suit.
Candidates line_candidates(const Task& task);

/// Reads each line once for each entry that it gives.
Kernel select_in_rounds(const ir::TopK& op, const Task& task);

}  // namespace treadle::opencl
