// Pools and depthwise convolutions, in which channels do not mix.
#include "backend/opencl/codegen/ops/window.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/opencl/codegen/gemm/matrices.h"

namespace treadle::opencl {
namespace {

/// Each read of a work-item takes as long as so many multiply-adds of a gemm.
constexpr double kReadCost = 2.5;
constexpr int64_t kMaxStripTaps = 9;

int channel_width(const Task& task) { return vector_width(task.output().shape.back()); }

Size item_count(const Task& task, int strip) {
  const Sizes& shape = task.output().shape;
  const Size line = shape[shape.size() - 2];
  const Size lines = element_count(SizeSpan(shape).first(shape.size() - 2));
  return lines * ceil_divide(line, strip) * (shape.back() / channel_width(task));
}

/// Strips read less for each result, but leave fewer work-items to fill the device.
double channelwise_time(const Task& task, int strip) {
  const Traits& traits = task.traits;
  const ir::Window& window = *task.group.window();
  const int64_t taps = window.size.back();
  const int64_t lines = element_count(window.size) / taps;
  const auto reads = static_cast<double>((strip - 1) * window.strides.back() + 2 * taps);
  const double each = static_cast<double>(lines * channel_width(task)) *
                      (kReadCost * reads + static_cast<double>(strip * taps));
  const int64_t enough = traits.architecture->unit_registers / traits.architecture->item_registers;
  const int64_t items = ceil_divide(item_count(task, strip).hint(), traits.compute_units);
  return static_cast<double>(std::max(items, enough)) * each * traits.times().multiply_add;
}

Kernels finish_channelwise(KernelBuilder& kernel, const Task& task, const ir::Window& window,
                           std::string method) {
  const ir::View& view = task.input(0).view;
  kernel.operand("input", task.locate(task.input(0)), is_vectorizable(view));
  kernel.define("INPUT_IS_VECTORS", is_vectorizable(view) ? 1 : 0);
  const int strip = task.variant.strip;
  define_window(kernel, window, view, task.output().shape, strip > 1);
  kernel.define("STRIP", strip);
  if (strip > 1) {
    kernel.define("LINE_TAPS", window.size.back());
    kernel.define("LINE_STEP", window.strides.back());
    kernel.define("HAS_FEW_REGISTERS", task.traits.architecture->has_few_registers() ? 1 : 0);
    method += fmt::format(", strips of {}", strip);
  }
  kernel.size("CHANNELS", view.shape.back());
  method = define_zero_points(kernel, task, method);
  kernel.store_through_expression();
  Kernel result = kernel.finish("channelwise.cl", std::move(method), item_count(task, strip));
  result.templates.insert(result.templates.begin(), "window.cl");
  return {result};
}

}  // namespace

void define_window(KernelBuilder& kernel, const ir::Window& window, const ir::View& input,
                   const Sizes& output, bool overshoots) {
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
  kernel.define("MAY_LEAVE_INPUT", is_padded || overshoots ? 1 : 0);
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

Candidates channelwise_candidates(const Task& task) {
  const ir::Window& window = *task.group.window();
  const int64_t taps = window.size.back();
  const bool windows_overlap = window.dilations.back() == 1 && window.strides.back() < taps;
  Candidates list;
  for (const int strip : {1, 2, 4}) {
    // A line of weights and the strip's sums take up to half of the registers.
    const bool fits = 2 * 4 * (taps + strip) <= task.traits.architecture->item_registers;
    if (strip > 1 && (!windows_overlap || !fits || taps > kMaxStripTaps)) break;
    list.push_back({{.strip = strip}, channelwise_time(task, strip)});
  }
  const auto [best, time] = std::ranges::min(list, {}, &Candidate::nanoseconds);
  for (const int work_items : {64, 256}) {
    if (work_items >= task.traits.max_work_items) continue;
    list.push_back({{.work_items = work_items, .strip = best.strip}, time});
  }
  if (is_vectorizable(task.input(0).view) && can_be_image(task, task.locate(task.input(0)))) {
    list.push_back({{.method = Variant::Method::images, .strip = best.strip},
                    time * task.traits.architecture->image_slowness});
  }
  return ranked(std::move(list));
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
