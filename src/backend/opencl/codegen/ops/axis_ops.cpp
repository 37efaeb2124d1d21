// Kernels in which a reduction group of work-items shares each line of elements along some axes.
#include "backend/opencl/codegen/ops/axis_ops.h"

#include <algorithm>

#include "backend/opencl/codegen/scalar_code.h"

namespace treadle::opencl {
namespace {

constexpr int64_t kLineWorkItems = 256;

/// Neighbouring work-items should read at least this many neighbouring elements.
constexpr int64_t kNeighbours = 16;

/// A reduction is split until each work-item reads no more than this, if compute units are idle.
constexpr int64_t kMaxReadsPerItem = 16;

constexpr int kMinItemsForSubgroups = 32;

struct ReductionGroups {
  int64_t work_items;
  int64_t group_size;
  Size groups;
};

bool uses_subgroups(const Task& task) { return task.variant.method == Variant::Method::subgroups; }

ReductionGroups form_reduction_groups(const SymbolicSplit& split, const Task& task) {
  const Traits& traits = task.traits;
  const int64_t work_items = power_of_two_below(std::min(kLineWorkItems, traits.max_work_items));
  const int64_t side_by_side = std::min(power_of_two_below(split.inner.hint()), kNeighbours);
  int64_t group_size =
      std::min(power_of_two_below(split.size.hint() / 2), work_items / side_by_side);
  // Without fast local memory, reduction groups pay only where there are too few lines to go round.
  const bool has_enough_lines =
      (split.outer * split.inner).hint() >= traits.compute_units * work_items;
  if (group_size == 0 || (has_enough_lines && !traits.has_fast_local_memory)) group_size = 1;
  if (uses_subgroups(task)) return {group_size, group_size, split.outer};
  return {work_items, group_size, ceil_divide(split.outer * split.inner, work_items / group_size)};
}

Kernel finish_with_groups(KernelBuilder& kernel, const Task& task, std::string_view file,
                          std::string method, int64_t work_items, std::array<Size, 3> groups) {
  std::vector<std::string_view> files = {"reduction_groups.cl", file};
  if (uses_subgroups(task)) {
    files.insert(files.begin() + 1, "subgroup_reductions.cl");
    method += ", subgroups";
  }
  return kernel.finish(std::move(files), std::move(method), work_items, groups);
}

/// Those of a reduction whose combinations subgroups have: sums, and a softmax's maximum.
std::optional<ir::AxisRange> axes_for_subgroups(const backend::Group& group) {
  if (const auto* op = group.anchor_as<ir::Softmax>()) return op->axes;
  if (const auto* op = group.anchor_as<ir::Norm>()) return op->axes;
  const auto* op = group.anchor_as<ir::Reduce>();
  if (op != nullptr && op->reduction == ir::Reduction::sum) return op->axes;
  return std::nullopt;
}

Kernel finish_lines(KernelBuilder& kernel, const Task& task, ir::AxisRange axes,
                    std::string_view file, std::string method, int64_t parts = 1) {
  const SymbolicSplit split = axes.split(task.input_shape(0));
  const ReductionGroups groups = form_reduction_groups(split, task);
  define_reduction_groups(kernel, split, groups.group_size);
  kernel.input("input", task.input(0));
  return finish_with_groups(kernel, task, file, std::move(method), groups.work_items,
                            {groups.groups, parts, 1});
}

/// Longer rows do not fit a work-group's registers.
constexpr int64_t kMaxRowLength = 4096;
constexpr int64_t kMaxRowVectorsPerItem = 4;
constexpr int64_t kMinRowWorkItems = 128;

/// Many rows fill a device even if each has only a few work-items, which then wait less for others.
ReductionGroups row_groups(const SymbolicSplit& split, const Task& task) {
  const int64_t vectors = split.size / 4;
  int64_t size = std::min(power_of_two_below(2 * vectors - 1), kLineWorkItems);
  if (uses_subgroups(task)) return {size, size, split.outer};
  const int64_t enough = task.traits.compute_units * kLineWorkItems;
  while (size > 1 && 2 * vectors <= size * kMaxRowVectorsPerItem &&
         split.outer.hint() * size >= 2 * enough) {
    size /= 2;
  }
  const int64_t work_items = std::max(size, kMinRowWorkItems);
  return {work_items, size, ceil_divide(split.outer, work_items / size)};
}

Kernel finish_row_norm(KernelBuilder& kernel, const Task& task) {
  const auto& op = std::get<ir::Norm>(task.group.anchor->op);
  const SymbolicSplit split = op.axes.split(task.input_shape(0));
  const ReductionGroups groups = row_groups(split, task);
  kernel.define("ITERATIONS", ceil_divide(split.size / 4, groups.group_size));
  define_reduction_groups(kernel, split, groups.group_size);
  define_norm(kernel, task);
  kernel.store_through_expression();
  Kernel norm = finish_with_groups(kernel, task, "row_norm.cl", "norm", groups.work_items,
                                   {groups.groups, 1, 1});
  if (task.traits.has_tensor_cores) {
    norm.templates.insert(norm.templates.end() - 1, "warp_reductions.cl");
  }
  return norm;
}

/// Among how many work-groups a line is shared, so that no compute unit is idle.
int64_t parts_of_line(const Task& task, ir::AxisRange axes) {
  const SymbolicSplit split = axes.split(task.input_shape(0));
  const ReductionGroups groups = form_reduction_groups(split, task);
  const int64_t parts = std::min(task.traits.compute_units / groups.groups.hint(),
                                 split.size.hint() / (groups.group_size * kMaxReadsPerItem));
  return parts < 4 ? 1 : parts;  // Fewer gain too little for a second launch.
}

Kernel cumulative_kernel(const ir::Cumulative& op, const Task& task, int64_t parts,
                         bool gives_totals) {
  KernelBuilder kernel(task, task.dtype());
  kernel.reduction(op.reduction);
  kernel.define("PARTS", parts);
  kernel.define("GIVES_TOTALS", gives_totals ? 1 : 0);
  const Size lines = task.output().size() / task.output().shape[op.axis];
  if (gives_totals) {
    kernel.output("partials", scratch(task.dtype(), lines * parts));
  } else {
    if (parts > 1) kernel.buffer("partials", scratch(task.dtype(), lines * parts));
    kernel.store_through_expression();
  }
  return finish_lines(kernel, task, {op.axis}, "cumulative.cl", "cumulative", parts);
}

}  // namespace

void define_reduction_groups(KernelBuilder& kernel, const SymbolicSplit& split,
                             int64_t group_size) {
  kernel.define("GROUP_SIZE", group_size);
  kernel.define("LINES_ARE_ROWS", split.inner == 1 ? 1 : 0);
  kernel.size("LINE_COUNT", split.outer * split.inner);
  kernel.size("LENGTH", split.size);
  kernel.size("INNER", split.inner);
}

Candidates line_candidates(const Task& task) {
  const std::optional<ir::AxisRange> axes = axes_for_subgroups(task.group);
  if (!axes || task.traits.subgroups == Subgroups::none || task.dtype() != DataType::float32) {
    return {{}};
  }
  const SymbolicSplit split = axes->split(task.input_shape(0));
  // Smaller work-groups would leave a part of the device's threads idle.
  const int64_t least = std::max(kMinItemsForSubgroups, task.traits.architecture->subgroup_size);
  if (split.inner != 1 || form_reduction_groups(split, task).group_size < least) return {{}};
  return {{{.method = Variant::Method::subgroups}}, {}};
}

void define_norm(KernelBuilder& kernel, const Task& task) {
  const auto& op = std::get<ir::Norm>(task.group.anchor->op);
  kernel.define("IS_CENTERED", op.centered ? 1 : 0);
  kernel.define("EPSILON", float_code(op.epsilon, task.dtype()));
}

bool is_row_norm(const Task& task) {
  const auto* op = task.group.anchor_as<ir::Norm>();
  if (op == nullptr || task.dtype() != DataType::float32) return false;
  const SymbolicSplit split = op->axes.split(task.input_shape(0));
  return task.traits.has_fast_local_memory && task.traits.max_work_items >= kLineWorkItems &&
         split.inner == 1 && split.size.is_constant() && split.size % 4 == 0 &&
         split.size <= kMaxRowLength;
}

Kernel combine_and_normalize(const Task& gemm, const Task& norm, int64_t parts) {
  KernelBuilder kernel(norm, DataType::float32, 4);
  kernel.define("PARTS", parts);
  kernel.buffer("partials", scratch(DataType::float32, gemm.output().size() * parts));
  kernel.expression("AFTER_GEMM", gemm.group, 4);
  kernel.output("gemm", gemm.group.outputs[0]);
  const bool is_half = gemm.storage.dtypes[gemm.group.outputs[0]] == DataType::float16;
  if (is_half) kernel.check_halves();
  kernel.define("AS_STORED", is_half ? "CHECKED_HALVES" : "");
  return finish_row_norm(kernel, norm);
}

Kernel combine_partials(const Task& task, ir::Reduction reduction, int64_t parts) {
  const Size count = task.output().size();
  KernelBuilder kernel(task, task.result_dtype(), vector_width(count));
  kernel.size("PARTS", parts);
  kernel.buffer("partials", scratch(task.result_dtype(), count * parts));
  kernel.reduction(reduction);
  kernel.store_through_expression();
  return kernel.finish("partials.cl", "split-K reduction", count / vector_width(count));
}

Kernels generate(const ir::Reduce& op, const Task& task) {
  const int64_t parts = parts_of_line(task, op.axes);
  KernelBuilder kernel(task, task.dtype());
  kernel.reduction(op.reduction);
  kernel.size("PARTS", parts);
  if (parts > 1) {
    kernel.output("partials", scratch(task.dtype(), task.output().size() * parts));
    kernel.define("STORE(at, result)", "WRITE_partials(get_group_id(1) * LINE_COUNT + at, result)");
  } else {
    kernel.store_through_expression();
  }
  Kernels kernels = {finish_lines(kernel, task, op.axes, "reduce.cl", "reduce", parts)};
  if (parts > 1) kernels.push_back(combine_partials(task, op.reduction, parts));
  return kernels;
}

Kernels generate(const ir::Softmax& op, const Task& task) {
  KernelBuilder kernel(task, task.dtype());
  kernel.define("IS_LOGARITHM", op.logarithm ? 1 : 0);
  kernel.store_through_expression();
  return {finish_lines(kernel, task, op.axes, "softmax.cl", "softmax")};
}

Kernels generate(const ir::Norm& op, const Task& task) {
  if (is_row_norm(task)) {
    KernelBuilder kernel(task, DataType::float32, 4);
    kernel.define("PARTS", 0);
    kernel.input("input", task.input(0));
    return {finish_row_norm(kernel, task)};
  }
  KernelBuilder kernel(task, task.dtype());
  define_norm(kernel, task);
  kernel.store_through_expression();
  return {finish_lines(kernel, task, op.axes, "norm.cl", "norm")};
}

Kernel select_in_rounds(const ir::TopK& op, const Task& task) {
  KernelBuilder kernel(task, task.dtype());
  kernel.define("TAKES_LARGEST", op.largest ? 1 : 0);
  kernel.size("COUNT", op.count);
  kernel.output("values", task.group.outputs[0]);
  kernel.output("indices", task.group.outputs[1]);
  Kernel rounds = finish_lines(kernel, task, {op.axis}, "top_k.cl", "selection");
  rounds.templates.insert(rounds.templates.begin(), "order.cl");
  return rounds;
}

Kernels generate(const ir::Cumulative& op, const Task& task) {
  const int64_t parts = parts_of_line(task, {op.axis});
  const Kernel running = cumulative_kernel(op, task, parts, false);
  return parts > 1 ? Kernels{cumulative_kernel(op, task, parts, true), running} : Kernels{running};
}

}  // namespace treadle::opencl
