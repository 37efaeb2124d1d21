#include "plan/work.h"

#include <set>

#include "base/overloaded.h"

namespace treadle::plan {
namespace {

double operations_of(const ir::Graph& graph, const ir::Node& node) {
  const auto outputs = static_cast<double>(graph.type(node.outputs[0]).size());
  const ir::TensorType& first = graph.type(node.inputs.front());
  const ir::TensorType& last = graph.type(node.inputs.back());
  const auto each_output = [&](int64_t count) { return outputs * static_cast<double>(count); };
  return std::visit(
      Overloaded{[&](const ir::Conv&) {
                   const ir::TensorType& weights = graph.type(node.inputs[1]);
                   return each_output(2 * (weights.size() / weights.shape.front()));
                 },
                 [&](const ir::MatMul&) { return each_output(2 * first.shape.back()); },
                 [&](const ir::Resample&) { return each_output(2 * last.shape.back()); },
                 [&](const ir::Pool& op) { return each_output(element_count(op.window.size)); },
                 [&](const ir::Elementwise&) { return each_output(1); },
                 [&](const ir::Accumulate&) { return each_output(1); },
                 [&](const ir::Softmax&) { return each_output(4); },
                 [&](const ir::Norm&) { return each_output(4); },
                 [&](const ir::Reduce&) { return static_cast<double>(first.size()); },
                 [](const auto&) { return 0.0; }},
      node.op);
}

}  // namespace

Work work_of(const ir::Graph& graph, std::span<const size_t> nodes) {
  Work work;
  std::set<ir::ValueId> read;
  std::set<ir::ValueId> written;
  for (const size_t index : nodes) {
    const ir::Node& node = graph.nodes[index];
    work.operations += operations_of(graph, node);
    read.insert(node.inputs.begin(), node.inputs.end());
    written.insert(node.outputs.begin(), node.outputs.end());
  }
  for (const ir::ValueId value : read) {
    if (written.erase(value) == 0) work.bytes += static_cast<double>(graph.type(value).byte_size());
  }
  for (const ir::ValueId value : written) {
    work.bytes += static_cast<double>(graph.type(value).byte_size());
  }
  return work;
}

}  // namespace treadle::plan
