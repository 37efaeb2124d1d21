// Kernels that follow lists of indices.
#include <algorithm>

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

}  // namespace treadle::opencl
