// Kernels in which each work-item moves, or maps, one vector.
#include <fmt/core.h>

#include <algorithm>

#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {
namespace {

/// Joins `parts`, of which the first starts at `start` in each row of the output.
Kernel concat_kernel(const Task& task, int64_t axis, std::span<const backend::Access> parts,
                     Size& start) {
  const auto row_length = [&](const Sizes& shape) {
    return element_count(SizeSpan(shape).subspan(axis));
  };
  int width = 4;
  for (const backend::Access& part : task.group.inputs) {
    width = std::min(width, vector_width(row_length(part.view.shape)));
  }
  KernelBuilder kernel(task, task.dtype(), width);
  kernel.size("START", start);
  kernel.size("ROW_LENGTH", row_length(task.output().shape));
  std::string choices;
  Size length = 0;
  for (size_t index = 0; index < parts.size(); ++index) {
    kernel.input(fmt::format("part{}", index), parts[index]);
    const std::string begin = kernel.size(length);
    const std::string own = kernel.size(row_length(parts[index].view.shape));
    choices += fmt::format(
        "(column) < {0} + {1} ? READ_part{2}((row) * {1} + (column) - {0}) : ", begin, own, index);
    length += row_length(parts[index].view.shape);
  }
  kernel.define("READ_PARTS(row, column)", "(" + choices + "(Vector)(0))");
  kernel.size("PARTS_LENGTH", length);
  kernel.store_through_expression();
  start += length;
  return kernel.finish("concat.cl", "concat",
                       split_at(task.output().shape, axis).outer * length / width);
}

}  // namespace

Kernels generate_map(const Task& task) {
  const Size count = task.output().size();
  KernelBuilder kernel(task, task.output().dtype, vector_width(count));
  kernel.store_through_expression();
  const bool only_copies = task.group.expression.size() == 1;
  return {
      kernel.finish("map.cl", only_copies ? "copy" : "elementwise", count / vector_width(count))};
}

Kernels generate(const ir::Concat& op, const Task& task) {
  Kernels kernels;
  Size start = 0;
  for (std::span parts(task.group.inputs); !parts.empty();) {
    const size_t count = std::min(parts.size(), kMaxPartsInKernel);
    kernels.push_back(concat_kernel(task, op.axis, parts.first(count), start));
    parts = parts.subspan(count);
  }
  return kernels;
}

Kernels generate(const ir::Pad& op, const Task& task) {
  const Sizes& inner = task.input_shape(0);
  const Sizes& outer = task.output().shape;
  const int width = std::min(
      {vector_width(inner.back()), vector_width(outer.back()), vector_width(op.before.back())});
  KernelBuilder kernel(task, task.dtype(), width);
  kernel.input("input", task.input(0));
  kernel.input("fill", task.input(1), 1);
  std::string axes;
  for (size_t axis = inner.size(); axis-- > 0;) {
    const std::string outer_size = kernel.size(outer[axis]);
    const std::string before = kernel.size(op.before[axis]);
    axes += fmt::format("X({}, {}, {}) ", outer_size, before, kernel.size(inner[axis]));
  }
  kernel.define("FOR_EACH_AXIS(X)", axes);
  kernel.store_through_expression();
  return {kernel.finish("pad.cl", "pad", task.output().size() / width)};
}

}  // namespace treadle::opencl
