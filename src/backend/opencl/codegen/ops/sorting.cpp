// The operators that sort: TopK, non-maximum suppression, and a Scatter that combines.
#include <algorithm>
#include <bit>
#include <functional>
#include <optional>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/ops/axis_ops.h"

namespace treadle::opencl {
namespace {

/// The runs that one level merges. More would take fewer launches, but more comparisons.
constexpr int64_t kFanIn = 16;
constexpr double kOperationsPerComparison = 32;

/// A TopK of up to this many entries finds them one by one, and does not sort.
constexpr int64_t kMaxRounds = 4;

constexpr int64_t kSuppressionWorkItems = 256;
/// The candidates that are decided together: one for each bit of a word.
constexpr int64_t kSuppressionBatch = 32;

/// Sorted runs of entries. An entry is a key and the place in its line where that was.
struct Runs {
  Location keys;
  Location places;
  Location lengths;
};

/// Writes the levels of merge.cl, and deals out the scratch memory.
class Sorter {
 public:
  /// `define_keys` supplies `READ_KEY(position)` and `IS_WANTED(key)`.
  Sorter(const Task& task, DataType key, const SymbolicSplit& lines, bool takes_largest,
         std::function<void(KernelBuilder&)> define_keys)
      : task_(task),
        key_(key),
        lines_(lines),
        takes_largest_(takes_largest),
        define_keys_(std::move(define_keys)) {}

  Location allocate(DataType dtype, Size count) {
    constexpr int64_t kAlignment = 16;
    const size_t element = size_of(scratch(dtype, 1).dtype);
    const Location location = scratch(dtype, count, used_bytes_ / element);
    used_bytes_ = round_up(location.extent, kAlignment);
    return location;
  }

  /// Room for that many runs in each line, of up to `pitch` entries each.
  Runs allocate_runs(Size runs, Size pitch) {
    const Size count = lines_.outer * lines_.inner * runs;
    return {allocate(key_, count * pitch), allocate(DataType::int32, count * pitch),
            allocate(DataType::int32, count)};
  }

  /// Leaves the first `count` entries of each line in `sorted`, with the strides of the input.
  Kernels sort(Size count, const Runs& sorted) {
    Kernels levels;
    std::optional<Runs> runs;
    for (int64_t span = 1; levels.empty() || span < lines_.size; span *= kFanIn) {
      const bool is_last = span * kFanIn >= lines_.size;
      const Size pitch = is_last ? count : symbolic_min(count, span * kFanIn);
      const Runs merged =
          is_last ? sorted : allocate_runs(ceil_divide(lines_.size, span * kFanIn), pitch);
      KernelBuilder kernel(task_, key_);
      kernel.define("IS_LAST", is_last ? 1 : 0);
      kernel.size("MERGED_PITCH", pitch);
      kernel.output("merged_keys", merged.keys);
      kernel.output("merged_places", merged.places);
      kernel.output("merged_lengths", merged.lengths);
      levels.push_back(
          finish_level(kernel, runs, span, runs ? symbolic_min(count, span) : Size(1)));
      runs = merged;
    }
    return levels;
  }

 private:
  /// Each of the runs comes from `span` elements of its line.
  Kernel finish_level(KernelBuilder& kernel, const std::optional<Runs>& runs, int64_t span,
                      Size pitch) const {
    const Size count = ceil_divide(lines_.size, span);
    kernel.define("FAN_IN", kFanIn);
    kernel.define("TAKES_LARGEST", takes_largest_ ? 1 : 0);
    kernel.define("IS_FIRST", runs ? 0 : 1);
    kernel.size("INNER", lines_.inner);
    kernel.size("RUNS", count);
    kernel.size("PITCH", pitch);
    if (runs) {
      kernel.buffer("keys", runs->keys);
      kernel.buffer("places", runs->places);
      kernel.buffer("lengths", runs->lengths);
    } else {
      define_keys_(kernel);
    }
    const Size items = lines_.outer * lines_.inner * count * pitch;
    Kernel level = kernel.finish("merge.cl", "merge sort", items);
    level.templates.insert(level.templates.begin(), "order.cl");
    const int64_t steps = std::bit_width(static_cast<std::uint64_t>(pitch.hint()));
    level.operations =
        kOperationsPerComparison * static_cast<double>(items.hint() * kFanIn * steps);
    return level;
  }

  const Task& task_;
  DataType key_;
  SymbolicSplit lines_;
  bool takes_largest_;
  std::function<void(KernelBuilder&)> define_keys_;
  Size used_bytes_ = 0;
};

/// The phases of scatter.cl.
enum class ScatterPhase : std::uint8_t { clear, vote, replace, copy, combine };

Kernel scatter_kernel(const ir::Scatter& op, const Task& task, ScatterPhase phase,
                      const Runs* sorted = nullptr) {
  const Size rows = task.output().shape[0];
  const Size columns = task.output().shape[1];
  const Size count = task.input_shape(1)[0];
  const bool is_half = task.dtype() == DataType::float16;
  const int width = is_half ? 1 : vector_width(columns);
  KernelBuilder kernel(task, task.dtype(), width);
  kernel.define("PHASE", static_cast<int64_t>(phase));
  kernel.define("AS_STORED", is_half ? "round_to_half" : "");
  kernel.size("ROWS", rows);
  kernel.size("COLUMNS", columns);
  kernel.input("input", task.input(0));
  kernel.input("indices", task.input(1), 1);
  kernel.input("updates", task.input(2));
  kernel.output("output", task.group.outputs[0]);
  kernel.reduction(op.reduction);
  kernel.check_indices();
  if (op.replaces) kernel.output("winners", scratch(DataType::int32, rows));
  if (sorted != nullptr) {
    kernel.buffer("keys", sorted->keys);
    kernel.buffer("places", sorted->places);
  }
  const Size vectors = columns / width;
  const std::array item_counts = {rows, count, rows * vectors, rows * vectors, count * vectors};
  return kernel.finish("scatter.cl", "scatter", item_counts.at(static_cast<size_t>(phase)));
}

Kernel suppression_kernel(const ir::NonMaxSuppression& op, const Task& task, Sorter& sorter,
                          const Runs& sorted) {
  const Sizes& scores = task.input_shape(1);
  const Size lists = scores[0] * scores[1];
  const int64_t work_items =
      power_of_two_below(std::min(kSuppressionWorkItems, task.traits.max_work_items));
  KernelBuilder kernel(task, DataType::float32);
  kernel.define("BATCH", std::min(kSuppressionBatch, work_items));
  kernel.size("CLASSES", scores[1]);
  kernel.size("BOXES", scores[2]);
  kernel.size("COUNT", op.count);
  kernel.input("boxes", task.input(0), 4);
  kernel.input("max_overlap", task.input(2));
  kernel.buffer("places", sorted.places);
  kernel.buffer("lengths", sorted.lengths);
  kernel.output("kept_boxes", sorter.allocate(DataType::float32, 4 * lists * op.count));
  kernel.output("counts", sorter.allocate(DataType::int32, lists));
  kernel.output("output", task.group.outputs[0]);
  return kernel.finish({"suppress.cl"}, "suppression", work_items, {lists, 1, 1});
}

}  // namespace

bool is_found_in_rounds(const ir::TopK& op) {
  return op.count.is_constant() && op.count <= kMaxRounds;
}

Kernels generate(const ir::TopK& op, const Task& task) {
  if (is_found_in_rounds(op)) return {select_in_rounds(op, task)};
  const SymbolicSplit lines = split_at(task.input_shape(0), op.axis);
  Sorter sorter(task, task.dtype(), lines, op.largest, [&](KernelBuilder& kernel) {
    kernel.input("input", task.input(0));
    kernel.define("READ_KEY(at)", "READ_input(at)");
    kernel.define("IS_WANTED(key)", "true");
  });
  return sorter.sort(
      op.count, {task.locate({task.group.outputs[0], {}}), task.locate({task.group.outputs[1], {}}),
                 sorter.allocate(DataType::int32, lines.outer * lines.inner)});
}

Kernels generate(const ir::Scatter& op, const Task& task) {
  const auto phase = [&](ScatterPhase which) { return scatter_kernel(op, task, which); };
  if (op.replaces) {
    return {phase(ScatterPhase::clear), phase(ScatterPhase::vote), phase(ScatterPhase::replace)};
  }
  const Size count = task.input_shape(1)[0];
  Sorter sorter(task, DataType::int32, {1, count, 1}, false, [&](KernelBuilder& kernel) {
    kernel.input("indices", task.input(1));
    kernel.size("ROWS", task.output().shape[0]);
    kernel.check_indices();
    kernel.define("READ_KEY(at)", "CHECKED(READ_indices(at), ROWS)");
    kernel.define("IS_WANTED(key)", "true");
  });
  const Runs sorted = sorter.allocate_runs(1, count);
  Kernels kernels = sorter.sort(count, sorted);
  kernels.push_back(phase(ScatterPhase::copy));
  // At worst all are of one row, and each waits for the one before.
  const double updates =
      task.traits.max_launch_nanoseconds / (2 * task.traits.times().memory_latency);
  const Kernel combine = scatter_kernel(op, task, ScatterPhase::combine, &sorted);
  std::ranges::move(in_stages(combine, count, updates), std::back_inserter(kernels));
  return kernels;
}

Kernels generate(const ir::NonMaxSuppression& op, const Task& task) {
  const SymbolicSplit lines = split_at(task.input_shape(1), 2);
  Sorter sorter(task, DataType::float32, lines, true, [&](KernelBuilder& kernel) {
    kernel.input("scores", task.input(1));
    kernel.input("score_to_beat", task.input(3));
    kernel.define("READ_KEY(at)", "READ_scores(at)");
    kernel.define("IS_WANTED(key)", "((key) > READ_score_to_beat(0))");
  });
  const Runs sorted = sorter.allocate_runs(1, lines.size);
  Kernels kernels = sorter.sort(lines.size, sorted);
  // At worst, a candidate is compared with all that may be kept, on one compute unit.
  const Traits& traits = task.traits;
  const int64_t comparisons = op.count.hint() * std::max(lines.outer.hint(), traits.compute_units);
  const double each =
      kOperationsPerComparison * static_cast<double>(comparisons) * traits.operation_nanoseconds;
  std::ranges::move(in_stages(suppression_kernel(op, task, sorter, sorted), lines.size,
                              traits.max_launch_nanoseconds / each),
                    std::back_inserter(kernels));
  return kernels;
}

}  // namespace treadle::opencl
