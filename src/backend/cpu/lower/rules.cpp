#include "backend/cpu/lower/rules.h"

#include "backend/cpu/lower/byte_functions.h"
#include "backend/cpu/ops/bytes.h"
#include "backend/cpu/ops/elementwise/rescaling.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

using backend::is_one_of;

bool gives_floats(const ir::Graph& graph, const ir::Node& node) {
  return graph.type(node.outputs[0]).dtype == DataType::float32;
}

/// An integer or a half is stored, since the floats of an expression could not stand for it.
bool ends_expression(const ir::Graph& graph, const ir::Node& node) {
  const auto* function = ir::as<ir::Elementwise>(node);
  return function != nullptr && function->op == ir::ScalarOp::cast &&
         (is_integer(function->dtype) || function->dtype == DataType::float16) &&
         graph.type(node.inputs[0]).dtype == DataType::float32;
}

/// Expressions compute in float32. That covers booleans, and casts to it from any type.
bool joins_expression(const ir::Graph& graph, const ir::Node& node) {
  return gives_floats(graph, node) || ends_expression(graph, node) ||
         (info_of(std::get<ir::Elementwise>(node.op).op).is_comparison &&
          graph.type(node.inputs[0]).dtype == DataType::float32);
}

bool takes_epilogue(const ir::Graph& graph, const ir::Node& node) {
  return is_integer_gemm(node) ||
         (gives_floats(graph, node) &&
          is_one_of<ir::Conv, ir::MatMul, ir::Pool, ir::Softmax, ir::Norm>(node));
}

bool reads_strided(const ir::Graph& graph, const ir::Node& node, size_t input,
                   const ir::View& view) {
  if (is_one_of<ir::Concat, ir::Pad>(node)) return true;
  if (is_one_of<ir::Attention>(node)) {
    return is_tuned(graph, node) && input != ir::Attention::kBounds && view.strides.back() == 1;
  }
  if (!is_tuned(graph, node) || input > 1) return false;
  if (is_one_of<ir::MatMul>(node)) return input == 1 || view.strides.back() == 1;
  return is_one_of<ir::Conv>(node) && input == 0 && !is_depthwise(graph, node) &&
         winograd_tile_size(graph, node) == 0;
}

}  // namespace

bool is_tuned(const ir::Graph& graph, const ir::Node& node) {
  const auto* pool = ir::as<ir::Pool>(node);
  return gives_floats(graph, node) || is_integer_gemm(node) ||
         (pool != nullptr && pool->reduction == ir::Reduction::maximum &&
          is_bytes(graph.type(node.outputs[0]).dtype));
}

bool stores_result(const ir::Graph& graph, const Group& group) {
  return group.expression.size() == 1 || graph.type(group.outputs[0]).dtype == DataType::float32 ||
         (is_integer_gemm(*group.anchor) && Rescaling::suits(outline_of(graph, group)));
}

bool may_flush_denormals(const ir::Graph& graph, std::span<const size_t> nodes) {
  const auto is_sensitive = std::bind_front(&ir::Graph::is_sensitive, &graph);
  bool gains = false;
  for (const size_t index : nodes) {
    const ir::Node& node = graph.nodes[index];
    if (std::ranges::any_of(node.inputs, is_sensitive) || is_sensitive(node.outputs[0]))
      return false;
    gains = gains || is_one_of<ir::Conv, ir::MatMul, ir::Softmax, ir::Attention>(node);
  }
  return gains;
}

backend::FusionRules fusion_rules(const ir::Graph& graph) {
  return {std::bind_front(joins_expression, std::cref(graph)),
          std::bind_front(takes_epilogue, std::cref(graph)),
          std::bind_front(reads_strided, std::cref(graph)),
          [&graph, is_tabulated = find_tabulated_bytes(graph)](const ir::Node& node) {
            return ends_expression(graph, node) && !is_tabulated[node.outputs[0]];
          }};
}

}  // namespace treadle::cpu
