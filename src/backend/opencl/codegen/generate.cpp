#include "backend/opencl/codegen/generate.h"

#include <algorithm>
#include <iterator>

#include "core/error.h"
#include "core/strided_loop.h"
#include "util/overloaded.h"

namespace treadle::opencl {

Location locate(const ir::Graph& graph, const Storage& storage, const backend::Access& access) {
  const ir::ValueInfo& info = graph.values[access.value];
  const DataType dtype = storage.dtypes[access.value];
  return {.kind = info.constant ? Location::Kind::weights : Location::Kind::value,
          .dtype = dtype,
          .value = access.value,
          .weights = info.constant,
          .offset = access.view.offset,
          .extent = info.type.size() * size_of(dtype)};
}

Location scratch(DataType dtype, Size count, Size first) {
  if (first + count > kMaxElements) fail(ErrorCode::internal, "scratch memory cannot be indexed");
  if (dtype == DataType::float16) dtype = DataType::float32;  // Partial results keep their digits.
  return {.kind = Location::Kind::scratch,
          .dtype = dtype,
          .offset = first,
          .extent = (first + count) * size_of(dtype)};
}

ir::View simplest(const ir::View& view) {
  const SymbolicLoop loop = simplified<Sizes>({view.shape, {view.strides}});
  return {loop.shape, loop.strides[0], view.offset};
}

// Every primitive is either listed here or must have an overload of `generate`.
Kernels generate(const Task& task) {
  if (task.group.anchor == nullptr) return generate_map(task);
  const auto dispatch = [&]<typename Op>(const Op& op) -> Kernels {
    if constexpr (kIsAnyOf<Op, ir::Elementwise, ir::Reshape, ir::Transpose, ir::Slice,
                           ir::Broadcast>) {
      fail(ErrorCode::internal, "{} should have been fused", op.kName);
    } else {
      return generate(op, task);
    }
  };
  return std::visit(dispatch, task.group.anchor->op);
}

Kernels generate_apart(const Task& task, std::span<const backend::Group* const> groups) {
  Kernels kernels;
  for (const backend::Group* group : groups) {
    std::ranges::move(generate(task.with(*group)), std::back_inserter(kernels));
  }
  return kernels;
}

}  // namespace treadle::opencl
