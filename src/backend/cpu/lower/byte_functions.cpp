#include "backend/cpu/lower/byte_functions.h"

#include <algorithm>

#include "backend/common/nodes.h"

namespace treadle::cpu {
namespace {

bool is_function_of_floats(const ir::Node& node) {
  const auto* op = ir::as<ir::Elementwise>(node);
  return op != nullptr && (op->dtype == DataType::float32 || op->dtype == DataType::boolean ||
                           (op->op == ir::ScalarOp::cast && is_bytes(op->dtype)));
}

/// For each value: the 8-bit value of which it is a function, with only numbers beside. Or kNone.
ir::ValueIds byte_sources(const ir::Graph& graph) {
  ir::ValueIds sources(graph.values.size(), ir::kNone);
  const auto source_of = [&](ir::ValueId value) {
    return sources[value] == ir::kNone && is_bytes(graph.type(value).dtype) ? value
                                                                            : sources[value];
  };
  const auto is_number = [&](ir::ValueId value) {
    return graph.is_constant(value) && graph.type(value).size() == 1;
  };
  for (const ir::Node& node : graph.nodes) {
    const auto* first = std::ranges::find_if_not(node.inputs, is_number);
    if (!is_function_of_floats(node) || first == node.inputs.end()) continue;
    const auto agrees = [&](ir::ValueId x) {
      return is_number(x) || source_of(x) == source_of(*first);
    };
    if (std::ranges::all_of(node.inputs, agrees)) sources[node.outputs[0]] = source_of(*first);
  }
  return sources;
}

/// Whether only functions with constants lie between it and an integer product.
bool is_requantized_sum(const ir::Graph& graph, ir::ValueId value) {
  const auto is_constant = [&](ir::ValueId input) { return graph.is_constant(input); };
  while (graph.values[value].producer != ir::kNone) {
    const ir::Node& node = graph.nodes[graph.values[value].producer];
    if (!is_function_of_floats(node)) return backend::is_integer_gemm(node);
    if (!std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant)) return false;
    value = node.inputs[0];
  }
  return false;
}

}  // namespace

std::vector<bool> find_tabulated_bytes(const ir::Graph& graph) {
  const auto has_bytes = [](const ir::ValueInfo& value) { return is_bytes(value.type.dtype); };
  std::vector<bool> is_tabulated(graph.values.size());
  if (std::ranges::none_of(graph.values, has_bytes)) return is_tabulated;

  const ir::ValueIds sources = byte_sources(graph);
  std::vector<bool> escapes(graph.values.size());  // To anything but bytes of the same source.
  for (const ir::ValueId output : graph.outputs) escapes[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const ir::ValueId result = node->outputs[0];
    const bool ends_well = has_bytes(graph.values[result]) || !escapes[result];
    if (sources[result] == ir::kNone || !ends_well) {
      for (const ir::ValueId input : node->inputs) escapes[input] = true;
    }
    is_tabulated[result] = has_bytes(graph.values[result]) && !escapes[result] &&
                           (sources[result] != ir::kNone || is_requantized_sum(graph, result));
  }
  return is_tabulated;
}

}  // namespace treadle::cpu
