// Pools and depthwise convolutions, in which channels do not mix.
#include "backend/opencl/codegen/window.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/opencl/codegen/gemm/matrices.h"

namespace treadle::opencl {
namespace {

int channel_width(const Task& task) { return vector_width(task.output().shape.back()); }

Kernels finish_channelwise(KernelBuilder& kernel, const Task& task, const ir::Window& window,
                           std::string method) {
  const ir::View& view = task.input(0).view;
  kernel.operand("input", task.locate(task.input(0)), is_vectorizable(view));
  kernel.define("INPUT_IS_VECTORS", is_vectorizable(view) ? 1 : 0);
  define_window(kernel, window, view, task.output().shape);
  kernel.size("CHANNELS", view.shape.back());
  method = define_zero_points(kernel, task, method);
  kernel.store_through_expression();
  Kernel result = kernel.finish("channelwise.cl", std::move(method),
                                task.output().size() / channel_width(task));
  result.templates.insert(result.templates.begin(), "window.cl");
  return {result};
}

}  // namespace

void define_window(KernelBuilder& kernel, const ir::Window& window, const ir::View& input,
                   const Sizes& output) {
  constexpr std::string_view kAxes = "ZYX";
  const size_t missing = kAxes.size() - window.size.size();
  for (size_t index = 0; index < kAxes.size(); ++index) {
    const auto define = [&](std::string_view name, const Sizes& list, size_t first,
                            int64_t if_missing) {
      kernel.size(fmt::format("{}_{}", name, kAxes[index]),
                  index < missing ? Size(if_missing) : list[first + index - missing]);
    };
    define("WINDOW", window.size, 0, 1);
    define("STEP", window.strides, 0, 1);
    define("DILATION", window.dilations, 0, 1);
    define("PAD", window.pads_before, 0, 0);
    define("INPUT_SIZE", input.shape, 1, 1);
    define("INPUT_STRIDE", input.strides, 1, 0);
    define("OUTPUT_SIZE", output, 1, 1);
  }
  const auto may_pad = [](Size pad) { return !is_known_equal(pad, 0); };
  const bool is_padded = std::ranges::any_of(window.pads_before, may_pad) ||
                         std::ranges::any_of(window.pads_after, may_pad);
  kernel.define("IS_PADDED", is_padded ? 1 : 0);
  kernel.define("TAPS", element_count(window.size));
  kernel.size("IMAGE_STRIDE", input.shape.front() > 1 ? input.strides.front() : Size(0));
  kernel.size("CHANNEL_STRIDE", input.strides.back());
}

std::string define_zero_points(KernelBuilder& kernel, const Task& task, const std::string& method) {
  const bool has_zero_points = backend::is_integer_gemm(*task.group.anchor);
  kernel.define("IS_INTEGER", has_zero_points ? 1 : 0);
  if (!has_zero_points) return method;
  kernel.buffer("input_zero", task.locate(task.input(2)));
  kernel.buffer("weights_zeros", task.locate(task.input(3)));
  return "integer " + method;
}

bool is_depthwise(const Task& task) {
  const auto* op = task.group.anchor_as<ir::Conv>();
  return op != nullptr && task.graph.values[task.input(1).value].constant &&
         op->groups == task.input_shape(0).back() && op->groups == task.output().shape.back();
}

Location depthwise_filters(const Task& task) {
  const ir::ConstantPointer& filters = task.graph.values[task.input(1).value].constant;
  const int64_t channels = task.output().shape.back();
  return Matrices{filters, filters->type.size() / channels, channels, true}.packed(false, 4);
}

Kernels generate_depthwise(const ir::Conv& op, const Task& task) {
  KernelBuilder kernel(task, task.result_dtype(), channel_width(task));
  kernel.define("HAS_WEIGHTS", 1);
  kernel.buffer("weights", depthwise_filters(task));
  kernel.reduction(ir::Reduction::sum);
  return finish_channelwise(kernel, task, op.window, "depthwise");
}

Kernels generate(const ir::Pool& op, const Task& task) {
  KernelBuilder kernel(task, task.dtype(), channel_width(task));
  kernel.define("HAS_WEIGHTS", 0);
  kernel.reduction(op.reduction);
  return finish_channelwise(kernel, task, op.window, "pool");
}

}  // namespace treadle::opencl
