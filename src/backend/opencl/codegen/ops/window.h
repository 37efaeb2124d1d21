// What kernels that slide a window share.
#pragma once

#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {

/// Supplies the sizes that window.cl asks for. `input` is [batch, spatial..., channels], and
/// `output` has that rank too. With `overshoots`, windows beyond the output's edge are read too.
void define_window(KernelBuilder& kernel, const ir::Window& window, const ir::View& input,
                   const Sizes& output, bool overshoots = false);

/// For a Conv or MatMul, defines `IS_INTEGER`, and for 8-bit operands the buffers `input_zero` and
/// `weights_zeros`. Returns `method`, with "integer" in front in that case.
std::string define_zero_points(KernelBuilder& kernel, const Task& task, const std::string& method);

/// Those of a pool or a depthwise convolution, the most promising first.
Candidates channelwise_candidates(const Task& task);

/// As [taps, channels], with zeros up to a multiple of four channels.
Location depthwise_filters(const Task& task);

}  // namespace treadle::opencl
