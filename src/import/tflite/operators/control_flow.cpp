// Operators that call subgraphs. Those decode their own inputs.
#include "import/tflite/operators.h"

namespace treadle::tflite {
namespace {

/// Throws unless the graph gives the node's outputs, and then the variables.
void require_results(const OperatorReader& node, const Callees& callees, size_t graph) {
  require(
      callees.graphs[graph]->outputs.size() == node.node().outputs.size() + callees.variable_count,
      "its subgraph does not give its {} outputs", node.node().outputs.size());
}

Composite import_if(OperatorReader& node) {
  enum { kThen, kElse };
  node.keep_encoded();
  const Callees callees = node.node().call({node.integer(kThen), node.integer(kElse)}, 1);
  require_results(node, callees, kThen);
  require_results(node, callees, kElse);
  return if_composite(callees.graphs[kThen], callees.graphs[kElse]);
}

Composite import_while(OperatorReader& node) {
  enum { kCondition, kBody };
  node.keep_encoded();
  const Callees callees = node.node().call({node.integer(kCondition), node.integer(kBody)}, 0);
  require_results(node, callees, kBody);
  require(callees.graphs[kCondition]->outputs.size() == 1 + callees.variable_count,
          "its condition must have one output");
  return while_composite(callees.graphs[kCondition], callees.graphs[kBody],
                         {node.node().inputs.size() + callees.variable_count}, node.node().origin);
}

/// A name and attributes let a delegate run its own kernel. The subgraph is the definition.
Composite import_composite(OperatorReader& node) {
  enum { kName, kSubgraph, kAttributes, kAttributeFormat, kVersion };
  node.ignore({kName, kAttributes, kAttributeFormat, kVersion});
  node.keep_encoded();
  const Callees callees = node.node().call({node.integer(kSubgraph)}, 0);
  require_results(node, callees, 0);
  return [=](const Arguments& in) { return expand(*callees.graphs[0], in.builder(), in.all()); };
}

}  // namespace

OperatorTable control_flow_operators() {
  return {{"IF", import_if}, {"STABLEHLO_COMPOSITE", import_composite}, {"WHILE", import_while}};
}

}  // namespace treadle::tflite
