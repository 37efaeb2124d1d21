// Pools and depthwise convolutions, in which channels do not mix.
#include "backend/opencl/generate/window.h"

#include <fmt/core.h>

#include <algorithm>

#include "eval/evaluate.h"

namespace treadle::opencl {
namespace {

int channel_width(const Task& task) { return vector_width(task.output().shape.back()); }

Kernels finish_channelwise(KernelBuilder& kernel, const Task& task, const ir::Window& window,
                           std::string method) {
  const ir::View& view = task.input(0).view;
  kernel.buffer("input", task.locate(task.input(0)));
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
                   const Shape& output) {
  constexpr std::string_view kAxes = "ZYX";
  const size_t missing = kAxes.size() - window.size.size();
  for (size_t index = 0; index < kAxes.size(); ++index) {
    const auto define = [&](std::string_view name, const Integers& list, size_t first,
                            int64_t if_missing) {
      kernel.size(fmt::format("{}_{}", name, kAxes[index]),
                  index < missing ? if_missing : list[first + index - missing]);
    };
    define("WINDOW", window.size, 0, 1);
    define("STEP", window.strides, 0, 1);
    define("DILATION", window.dilations, 0, 1);
    define("PAD", window.pads_before, 0, 0);
    define("INPUT_SIZE", input.shape, 1, 1);
    define("INPUT_STRIDE", input.strides, 1, 0);
    define("OUTPUT_SIZE", output, 1, 1);
  }
  const auto is_positive = [](int64_t pad) { return pad > 0; };
  const bool is_padded = std::ranges::any_of(window.pads_before, is_positive) ||
                         std::ranges::any_of(window.pads_after, is_positive);
  kernel.define("IS_PADDED", is_padded ? 1 : 0);
  kernel.define("TAPS", element_count(window.size));
  kernel.size("IMAGE_STRIDE", input.shape.front() > 1 ? input.strides.front() : 0);
  kernel.size("CHANNEL_STRIDE", input.strides.back());
}

std::string define_zero_points(KernelBuilder& kernel, const Task& task, const std::string& method) {
  const bool has_zero_points = task.group.inputs.size() == 4;
  kernel.define("IS_INTEGER", has_zero_points ? 1 : 0);
  if (!has_zero_points) return method;
  kernel.buffer("input_zero", task.locate(task.input(2)));
  kernel.buffer("weights_zeros", task.locate(task.input(3)));
  return "integer " + method;
}

Location packed_filters(const ir::ConstantPointer& weights, int64_t groups) {
  const DataType dtype = weights->type.dtype;
  const int64_t filters = weights->type.shape[0] / groups;
  const int64_t depth = weights->type.size() / weights->type.shape[0];
  const auto load = [=] {
    Tensor stored = weights->load();
    const Tensor matrices = Tensor::view(dtype, {groups, filters, depth}, stored.data());
    const Tensor transposed = eval::evaluate(ir::Transpose{{0, 2, 1}}, {&matrices, 1})[0];
    if (filters % 4 == 0) return transposed;
    const ir::Pad zeros{{0, 0, 0}, {0, 0, round_up(filters, 4) - filters}};
    return eval::evaluate(zeros, std::array{transposed, Tensor(dtype, {})})[0];
  };
  const ir::Constant packed{{dtype, {groups, depth, round_up(filters, 4)}},
                            hash_of(fmt::format("filters of {} groups", groups), weights->key),
                            load};
  return {Location::Kind::weights, dtype, ir::kNone, std::make_shared<ir::Constant>(packed)};
}

Kernels generate_depthwise(const ir::Conv& op, const Task& task) {
  KernelBuilder kernel(task, task.result_dtype(), channel_width(task));
  kernel.define("HAS_WEIGHTS", 1);
  kernel.buffer("weights", packed_filters(task.graph.values[task.input(1).value].constant, 1));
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
