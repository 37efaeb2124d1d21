#include "backend/opencl/generate/generate.h"

#include <algorithm>

#include "base/error.h"
#include "base/strided_loop.h"

namespace treadle::opencl {
namespace {

using backend::is_one_of;

/// Kernels index with `int`, and round their counts up to whole work-groups.
constexpr int64_t kMostElements = (int64_t{1} << 31) - (int64_t{1} << 20);

}  // namespace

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

Location scratch(DataType dtype, int64_t count, int64_t first) {
  if (dtype == DataType::float16) dtype = DataType::float32;  // Partial results keep their digits.
  return {.kind = Location::Kind::scratch,
          .dtype = dtype,
          .offset = first,
          .extent = (first + count) * size_of(dtype)};
}

ir::View simplest(const ir::View& view) {
  const StridedLoop loop = simplified({view.shape, {view.strides}});
  return {loop.shape, loop.strides[0], view.offset};
}

Kernels generate(const Task& task) {
  if (task.group.anchor == nullptr) return generate_map(task);
  const auto dispatch = [&](const auto& op) -> Kernels {
    if constexpr (requires { generate(op, task); }) {
      return generate(op, task);
    } else {
      fail(ErrorCode::internal, "{} is no anchor", op.kName);
    }
  };
  return std::visit(dispatch, task.group.anchor->op);
}

std::optional<std::string> refusal(const ir::Graph& graph, const ir::Node& node,
                                   const Traits& traits) {
  for (const ir::ValueIds* values : {&node.inputs, &node.outputs}) {
    for (const ir::ValueId value : *values) {
      const ir::TensorType& type = graph.type(value);
      if (type.dtype == DataType::float64 && !traits.has_float64) return "lacks float64";
      if (type.size() > kMostElements) return "cannot index a tensor of 2^31 elements";
    }
  }
  if (is_one_of<ir::Conv, ir::Pool>(node) && graph.type(node.inputs[0]).rank() > 5) {
    return "slides windows over at most three axes";
  }
  if (is_one_of<ir::Suppress>(node)) return "has no kernel for non-maximum suppression";
  return std::nullopt;
}

backend::FusionRules fusion_rules() {
  return {
      .joins_expression = [](const ir::Node&) { return true; },
      .takes_epilogue =
          [](const ir::Node& node) { return !is_one_of<ir::Scatter, ir::TopK>(node); },
      .reads_strided =
          [](const ir::Node& node, size_t input, const ir::View& view) {
            if (!is_one_of<ir::Conv, ir::Pool, ir::MatMul>(node)) return true;
            // These read each element many times, so a dense copy soon pays for itself, unless it
            // would hardly be read in vectors either.
            constexpr int64_t kFewChannels = 4;
            if (is_one_of<ir::MatMul>(node)) return view.strides.back() == 1 || input == 1;
            return input == 0 && (view.strides.back() == 1 || view.shape.back() < kFewChannels);
          },
  };
}

}  // namespace treadle::opencl
