#include "passes/passes.h"

namespace treadle::passes {
namespace {

/// Drops the results of a Scan that nothing reads, and the part of its body that only they need.
void drop_unread_results(ir::Node& node, const std::vector<int>& uses) {
  auto& scan = std::get<ir::Scan>(node.op);
  ir::ValueIds outputs;
  ir::ValueIds body_outputs;
  for (int64_t index = 0; index < std::ssize(node.outputs); ++index) {
    if (!scan.is_state(index) && uses[node.outputs[index]] == 0) continue;
    outputs.push_back(node.outputs[index]);
    body_outputs.push_back(scan.body->outputs[index]);
  }
  node.outputs = std::move(outputs);
  scan.body = ir::make_region(extract(*scan.body, scan.body->inputs, body_outputs));
}

/// The passes that need not know which values are sensitive.
ir::Graph restructure(ir::Graph graph) {
  graph = raise_attention(widen_half(std::move(graph)));
  graph = merge_duplicates(use_integers(sink_transposes(graph)));
  std::vector<int> uses;
  for (ir::Node& node : graph.nodes) {
    auto* scan = std::get_if<ir::Scan>(&node.op);
    if (scan == nullptr) continue;
    if (uses.empty()) uses = count_uses(graph);
    drop_unread_results(node, uses);
    scan->body = ir::make_region(restructure(*scan->body));
  }
  return graph;
}

}  // namespace

ir::Graph optimize(ir::Graph graph, OutputUse use) {
  graph = restructure(std::move(graph));
  mark_sensitive_values(graph, use);
  graph = fold_scales(std::move(graph));
  mark_sensitive_values(graph, use);
  const size_t nodes = graph.nodes.size();
  graph = merge_convolutions(std::move(graph));
  if (graph.nodes.size() < nodes) mark_sensitive_values(graph, use);
  return graph;
}

}  // namespace treadle::passes
