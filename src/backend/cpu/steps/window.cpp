// Depthwise convolutions and pools, a line of the output at a time.
#include "backend/cpu/steps/copy.h"
#include "backend/cpu/steps/epilogue.h"
#include "backend/cpu/steps/steps.h"
#include "base/strided_loop.h"

namespace treadle::cpu {
namespace {

WindowAxis last_axis_of(const ir::Window& window) {
  return {window.size.back(), window.strides.back(), window.dilations.back()};
}

/// The runs of taps that lie inside the input, on all spatial axes but the last, for the output
/// line at `position`.
std::vector<TapRun> runs_of_line(const ir::Window& window, const Shape& input, IntegerSpan position,
                                 int64_t run_length) {
  const size_t last = position.size();
  const Integers strides = dense_strides(input);
  std::vector<TapRun> runs;
  int64_t weight_offset = 0;
  for_each_index(window.size, [&](IntegerSpan tap) {
    TapRun run{0, tap[last] * window.dilations[last] - window.pads_before[last], weight_offset};
    bool counts = tap[last] % run_length == 0;
    for (size_t axis = 0; axis < last; ++axis) {
      const int64_t coordinate = position[axis] * window.strides[axis] +
                                 tap[axis] * window.dilations[axis] - window.pads_before[axis];
      counts = counts && coordinate >= 0 && coordinate < input[axis + 1];
      run.line_offset += coordinate * strides[axis + 1];
    }
    if (counts) runs.push_back(run);
    weight_offset += input.back();
  });
  return runs;
}

Pass window_pass(Builder& builder, const Access& input, std::optional<Address> weights,
                 const ir::Window& window, WindowKernel kernel, const Formula& formula) {
  const Shape& shape = input.view.shape;
  const size_t width_axis = shape.size() - 2;
  std::vector<std::vector<TapRun>> runs;
  for_each_index(IntegerSpan(formula.shape).subspan(1, width_axis - 1), [&](IntegerSpan position) {
    runs.push_back(runs_of_line(window, shape, position, kernel.run_length));
  });

  const WindowLine sizes{.input_width = shape[width_axis],
                         .output_width = formula.shape[width_axis],
                         .stride = window.strides.back(),
                         .channels = shape.back()};
  const Address images = builder.address(input);
  const int64_t image_size = element_count(shape) / shape[0];
  const Epilogue epilogue(builder.kernels(), formula);
  const auto compute = [=](const Frame& frame, Range items) {
    for_each_run(items, std::ssize(runs), [&](int64_t image, Range lines) {
      WindowLine line = sizes;
      line.input = frame.at(images, image * image_size);
      line.weights = weights ? frame.at(*weights) : nullptr;
      for (int64_t index = lines.first; index < lines.end; ++index) {
        const int64_t row = (image * std::ssize(runs) + index) * line.output_width;
        line.runs = runs[index];
        line.output = epilogue.output(frame, row, 0);
        line.finish = epilogue.finish(frame, row, 0);
        kernel.compute(line);
        epilogue.complete(frame, {row, row + line.output_width}, {0, line.channels});
      }
    });
  };
  const auto compute_rows = [compute, width = sizes.output_width](const Frame& frame, Range rows) {
    compute(frame, {rows.first / width, rows.end / width});
  };
  const int64_t taps = element_count(formula.shape) * element_count(window.size);
  return {shape[0] * std::ssize(runs), taps / builder.kernels().lanes + epilogue.cycles(), compute,
          compute_rows};
}

}  // namespace

bool is_depthwise(const ir::Graph& graph, const ir::Node& node) {
  const int64_t groups = std::get<ir::Conv>(node.op).groups;
  return groups > 1 && groups == graph.shape(node.inputs[0]).back() &&
         groups == graph.shape(node.outputs[0]).back();
}

std::string add_depthwise(Builder& builder, const Group& group, const ir::Conv& op,
                          const Formula& formula) {
  const Kernels& kernels = builder.kernels();
  const ir::Window& window = op.window;
  const int64_t taps = element_count(window.size);
  const auto transpose = [&](Address source, Address target) {
    return Passes{copy_pass(kernels, DataType::float32, {taps, op.groups}, {source, {1, taps}},
                            {target, {op.groups, 1}})};
  };
  const Address weights = builder.packed(group.inputs[1], {"by tap", taps * op.groups, transpose});
  const WindowKernel kernel = kernels.depthwise(last_axis_of(window));
  builder.add(window_pass(builder, group.inputs[0], weights, window, kernel, formula));
  return "depthwise convolution";
}

std::string add_arithmetic(Builder& builder, const Group& group, const ir::Pool& op,
                           const Formula& formula) {
  builder.add(window_pass(builder, group.inputs[0], std::nullopt, op.window,
                          builder.kernels().pool(op.reduction, last_axis_of(op.window)), formula));
  return "pool";
}

}  // namespace treadle::cpu
