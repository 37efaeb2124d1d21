// Kernels that follow lists of indices.
#include <algorithm>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {
namespace {

/// For Gather and Resample, whose output is [outer, COUNT, INNER] from [outer, SIZE, INNER].
Kernel finish_along_axis(KernelBuilder& kernel, const Task& task, int64_t axis,
                         std::string_view file, std::string method) {
  const SymbolicSplit split = split_at(task.input_shape(0), axis);
  kernel.size("SIZE", split.size);
  kernel.size("INNER", split.inner);
  kernel.size("COUNT", task.output().shape[axis]);
  kernel.input("input", task.input(0));
  kernel.input("indices", task.input(1), 1);
  kernel.store_through_expression();
  return kernel.finish(file, std::move(method), task.output().size() / vector_width(split.inner));
}

int width_along_axis(const Task& task, int64_t axis) {
  return vector_width(split_at(task.input_shape(0), axis).inner);
}

/// The phases of scatter.cl.
enum class ScatterPhase : std::uint8_t { clear, vote, replace, copy, combine };

Kernel scatter_kernel(const ir::Scatter& op, const Task& task, ScatterPhase phase) {
  const Size rows = task.output().shape[0];
  const Size columns = task.output().shape[1];
  const Size count = task.input_shape(1)[0];
  KernelBuilder kernel(task, task.dtype());
  kernel.define("PHASE", static_cast<int64_t>(phase));
  kernel.size("ROWS", rows);
  kernel.size("COLUMNS", columns);
  kernel.size("COUNT", count);
  kernel.input("input", task.input(0));
  kernel.input("indices", task.input(1));
  kernel.input("updates", task.input(2));
  kernel.output("output", task.group.outputs[0]);
  kernel.reduction(op.reduction);
  kernel.check_indices();
  if (op.replaces) kernel.output("winners", scratch(DataType::int32, rows));
  const std::array item_counts = {rows, count, rows * columns, rows * columns, columns};
  return kernel.finish("scatter.cl", "scatter", item_counts.at(static_cast<size_t>(phase)));
}

}  // namespace

Kernels generate(const ir::Gather& op, const Task& task) {
  KernelBuilder kernel(task, task.dtype(), width_along_axis(task, op.axis));
  kernel.check_indices();
  return {finish_along_axis(kernel, task, op.axis, "gather.cl", "gather")};
}

// Only the kernel knows whether it is in place, so its grid suits both cases: each work-item loops.
Kernels generate(const ir::Update& op, const Task& task, const backend::Group* map) {
  constexpr int64_t kItemsPerUnit = 1024;
  constexpr int64_t kMaxItems = 1 << 17;
  constexpr int64_t kCopiesPerItem = 32;
  const SymbolicSplit split = split_at(task.output().shape, op.axis);
  const Size first = map != nullptr ? task.input(1).view.offset : Size(0);
  const int width = std::min(vector_width(split.inner), vector_width(first));
  KernelBuilder kernel(task, task.dtype(), width);
  kernel.size("LINES", split.outer);
  kernel.size("SIZE", split.size);
  kernel.size("INNER", split.inner);
  kernel.size("OLD_SIZE", task.input_shape(0)[op.axis]);
  kernel.size("COUNT", task.input_shape(1)[op.axis]);
  kernel.size("LINES_PER_START", split.outer / task.input_shape(2)[0]);
  kernel.input("input", task.input(0));
  if (map == nullptr) {
    kernel.input("updates", task.input(1));
  } else {
    kernel.expression("MAP", *map, width);
    kernel.size("FIRST_UPDATE", first);
    kernel.define("READ_updates(at)", "MAP(FIRST_UPDATE + (at), (Vector)(0))");
  }
  kernel.input("starts", task.input(2), 1);
  kernel.output("output", task.group.outputs[0]);
  kernel.check_indices();
  const int64_t most = std::min(task.traits.compute_units * kItemsPerUnit, kMaxItems);
  // Mostly it is in place, and then work-items beyond one for each new vector would be idle.
  const Size wanted = symbolic_max(element_count(task.input_shape(1)) / width,
                                   ceil_divide(task.output().size() / width, kCopiesPerItem));
  return {kernel.finish("update.cl", "update", symbolic_min(wanted, most))};
}

Kernels generate(const ir::Resample& op, const Task& task) {
  KernelBuilder kernel(task, task.dtype(), width_along_axis(task, op.axis));
  kernel.size("TAPS", task.input_shape(2)[1]);
  kernel.input("weights", task.input(2), 1);
  return {finish_along_axis(kernel, task, op.axis, "resample.cl", "resample")};
}

Kernels generate(const ir::Scatter& op, const Task& task) {
  const auto phase = [&](ScatterPhase which) { return scatter_kernel(op, task, which); };
  if (op.replaces)
    return {phase(ScatterPhase::clear), phase(ScatterPhase::vote), phase(ScatterPhase::replace)};
  // Each update waits for the one before.
  const Traits& traits = task.traits;
  const double update_nanoseconds =
      2 * traits.times().memory_latency +
      traits.operation_nanoseconds * kOperationsPerByte *
          static_cast<double>((task.output().shape[1] * size_of(task.dtype())).hint());
  Kernels kernels = in_stages(phase(ScatterPhase::combine), task.input_shape(1)[0],
                              traits.max_launch_nanoseconds / update_nanoseconds);
  kernels.insert(kernels.begin(), phase(ScatterPhase::copy));
  return kernels;
}

}  // namespace treadle::opencl
