#include "backend/opencl/rules.h"

#include "backend/opencl/kernel.h"

namespace treadle::opencl {
namespace {

using backend::is_one_of;

/// Windows and products read each element many times, so a dense copy soon pays for itself, unless
/// it would hardly be read in vectors either.
bool reads_strided(const ir::Node& node, size_t input, const ir::View& view) {
  constexpr int64_t kFewChannels = 4;
  if (!is_one_of<ir::Conv, ir::Pool, ir::MatMul>(node)) return true;
  if (is_one_of<ir::MatMul>(node)) return view.strides.back() == 1 || input == 1;
  return input == 0 && (view.strides.back() == 1 || view.shape.back() < kFewChannels);
}

}  // namespace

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

bool uses_store(const ir::Node& node) { return !is_one_of<ir::Scatter, ir::TopK>(node); }

backend::FusionRules fusion_rules() {
  return {.joins_expression = [](const ir::Node&) { return true; },
          .takes_epilogue = uses_store,
          .reads_strided = reads_strided};
}

}  // namespace treadle::opencl
