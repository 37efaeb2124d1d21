// The ops that work along an axis: reductions, running sums, softmax, norms and resampling.
#include "backend/cpu/ops/elementwise/expression.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

/// The floats that a kernel takes at a time, so that an epilogue finds them in the cache.
constexpr int64_t kBatchSize = 2048;

/// Lines that lie side by side are shared out in strips of this many.
constexpr int64_t kStripWidth = 128;

using AxisKernel = std::function<void(const AxisLines&)>;

/// Dense lines that are too short to fill a vector are turned, so that each gets a lane.
void run_on_short_lines(const AxisKernel& kernel, CopyKernel copy, const AxisLines& lines,
                        int64_t output_size) {
  std::array<float, kBatchSize> input;   // NOLINT(*-member-init): filled before it is read.
  std::array<float, kBatchSize> output;  // NOLINT(*-member-init): likewise.
  const int64_t size = lines.shape.size;
  const int64_t batch = kBatchSize / kMaxLanes;
  for (int64_t first = 0; first < lines.shape.outer; first += batch) {
    const int64_t count = std::min(batch, lines.shape.outer - first);
    copy({lines.input + first * size, {1, size}, input.data(), {batch, 1}, size, count});
    kernel({input.data(), output.data(), {1, size, batch}, count});
    copy({output.data(),
          {batch, 1},
          lines.output + first * output_size,
          {1, output_size},
          output_size,
          count});
  }
}

enum class Result : std::uint8_t { line, one_number };

ParallelLoop strip_loop(const Kernels& kernels, Address input, SymbolicSplit shape, Address output,
                        Result result, const AxisKernel& kernel) {
  const auto compute = [=, length = Dim(shape.size), stride = Dim(shape.inner),
                        lanes = kernels.lanes,
                        copy = kernels.copy(sizeof(float))](const Frame& frame, Range items) {
    const int64_t size = frame[length];
    const int64_t inner = frame[stride];
    const int64_t output_size = result == Result::line ? size : 1;
    const auto run = [&](Range blocks, int64_t first, int64_t end) {
      const AxisLines lines{frame.at(input, blocks.first * size * inner + first),
                            frame.at(output, blocks.first * output_size * inner + first),
                            {blocks.size(), size, inner},
                            std::min(end, inner) - first};
      inner == 1 && 2 * size <= lanes ? run_on_short_lines(kernel, copy, lines, output_size)
                                      : kernel(lines);
    };
    if (inner <= kStripWidth) return run(items, 0, inner);
    for_each_run(items, ceil_divide(inner, kStripWidth), [&](int64_t block, Range part) {
      run({block, block + 1}, part.first * kStripWidth, part.end * kStripWidth);
    });
  };
  const Size cycles_per_line = result == Result::line ? shape.size : shape.size / 4;
  return {shape.outer * ceil_divide(shape.inner, kStripWidth),
          shape.outer * shape.inner * (cycles_per_line + 1), compute};
}

/// For a kernel whose output has the shape of its input.
void add_lines(Builder& builder, const Access& input, ir::AxisRange axes, const Formula& formula,
               const AxisKernel& kernel) {
  const SymbolicSplit shape = axes.split(formula.shape);
  const ParallelLoop lines = strip_loop(builder.kernels(), builder.address(input), shape,
                                        formula.output, Result::line, kernel);
  if (formula.is_identity()) return builder.add(lines);
  if (shape.inner > 1 || shape.size == 1) {
    return builder.add(ParallelLoops{lines, map_loop(builder.kernels(), formula)});
  }

  const Expression epilogue(builder.kernels(), formula);
  const Dim columns = formula.shape.back();
  const Dim rows_per_line = shape.size / formula.shape.back();
  const Dim batch = ceil_divide(kBatchSize, shape.size);
  const auto compute = [=](const Frame& frame, Range items) {
    const int64_t rows = frame[rows_per_line];
    for (int64_t first = items.first; first < items.end; first += frame[batch]) {
      const int64_t end = std::min(first + frame[batch], items.end);
      lines.compute(frame, {first, end});
      epilogue.apply(frame, {first * rows, end * rows}, {0, frame[columns]});
    }
  };
  builder.add({lines.items, lines.cycles.size() + epilogue.cycles(), compute});
}

/// Of (size, inner): the largest factor of the lines' size such that so many rows fit the
/// first-level cache. It is 1 if reducing in such parts would gain nothing.
int64_t rows_per_partial_result(IntegerSpan sizes) {
  constexpr int64_t kCacheSize = 8192;
  constexpr int64_t kAlwaysFit = 16;
  constexpr int64_t kMinRows = 4;
  const int64_t size = sizes[0];
  int64_t rows = std::min(size, std::max(kAlwaysFit, kCacheSize / sizes[1]));
  while (size % rows != 0) --rows;
  return rows >= kMinRows && rows < size ? rows : 1;
}

}  // namespace

std::string add_softmax(Builder& builder, const Group& group, const ir::Softmax& op,
                        const Formula& formula) {
  add_lines(builder, group.inputs[0], op.axes, formula,
            [op, kernel = builder.kernels().softmax](const AxisLines& lines) {
              kernel(lines, op.logarithm);
            });
  return "softmax";
}

std::string add_norm(Builder& builder, const Group& group, const ir::Norm& op,
                     const Formula& formula) {
  add_lines(builder, group.inputs[0], op.axes, formula,
            [op, kernel = builder.kernels().normalize](const AxisLines& lines) {
              kernel(lines, static_cast<float>(op.epsilon), op.centered);
            });
  return "norm";
}

// Long lines are first reduced in parts, so that memory is read in order and threads can share.
std::string add_reduce(Builder& builder, const Group& group, const ir::Reduce& op) {
  if (builder.dtype(group.inputs[0]) != DataType::float32) {
    return op.reduction == ir::Reduction::sum ? add_integer_sums(builder, group, op.axes)
                                              : add_reference(builder, group);
  }
  const Address output = builder.address(group.outputs[0]);
  const auto reduce = [op, kernel = builder.kernels().reduce](const AxisLines& lines) {
    kernel(lines, op.reduction);
  };
  const auto add = [&](Size times, Address from, SymbolicSplit shape, Address to) {
    if (is_known_equal(times, 0)) return;
    shape.outer *= times;
    builder.add(strip_loop(builder.kernels(), from, shape, to, Result::one_number, reduce));
  };
  const Address input = builder.address(group.inputs[0]);
  const auto [outer, size, inner] = op.axes.split(group.inputs[0].view.shape);
  const Size rows = derive(rows_per_partial_result, {size, inner});
  const Size in_parts = symbolic_min(rows - 1, 1);  // With symbolic sizes, either way may be taken.
  const Address parts = builder.temporary(in_parts * outer * (size / rows) * inner);
  add(in_parts, input, {outer * (size / rows), rows, inner}, parts);
  add(in_parts, parts, {outer, size / rows, inner}, output);
  add(1 - in_parts, input, {outer, size, inner}, output);
  return "reduce";
}

std::string add_cumulative(Builder& builder, const Group& group, const ir::Cumulative& op) {
  if (op.reduction != ir::Reduction::sum) return add_reference(builder, group);
  const Access& input = group.inputs[0];
  if (builder.dtype(input) != DataType::float32) return add_integer_sums(builder, group, {op.axis});
  builder.add(strip_loop(builder.kernels(), builder.address(input),
                         split_at(input.view.shape, op.axis), builder.address(group.outputs[0]),
                         Result::line, builder.kernels().running_sums));
  return "running sum";
}

std::string add_resample(Builder& builder, const Group& group, const ir::Resample& op,
                         const Formula& formula) {
  const SymbolicSplit shape = split_at(group.inputs[0].view.shape, op.axis);
  const Dim block_size = shape.size * shape.inner;
  const Dim entry_size = shape.inner;
  const Dim entry_count = group.inputs[1].view.shape[0];
  const int64_t taps = group.inputs[1].view.shape[1];
  const Address input = builder.address(group.inputs[0]);
  const Address indices = builder.address(group.inputs[1]);
  const Address weights = builder.address(group.inputs[2]);
  const auto compute = [=, output = formula.output, blend = builder.kernels().blend](
                           const Frame& frame, Range items) {
    const int64_t count = frame[entry_count];
    const int64_t inner = frame[entry_size];
    for_each_run(items, count, [&](int64_t block, Range entries) {
      blend({frame.at(input, block * frame[block_size]),
             frame.at<std::int32_t>(indices, entries.first * taps),
             frame.at(weights, entries.first * taps), taps,
             frame.at(output, (block * count + entries.first) * inner), entries.size(), inner});
    });
  };
  const Size entries = shape.outer * entry_count.size();
  builder.add({entries, entries * taps * (4 + shape.inner / 4), compute});
  return "resample";
}

}  // namespace treadle::cpu
