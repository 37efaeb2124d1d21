// Operators that call subgraphs. Those decode their own inputs.
#include "import/tflite/operators.h"
#include "ir/loop.h"

namespace treadle::tflite {
namespace {

Composite import_if(OperatorReader& node) {
  enum { kThen, kElse };
  node.keep_encoded();
  const GraphPointer then_branch = node.subgraph(kThen);
  const GraphPointer else_branch = node.subgraph(kElse);
  return [=](const Arguments& in) {
    const ir::SourceGraph& branch = in[0].integer() != 0 ? *then_branch : *else_branch;
    return expand(branch, in.builder(), {in.all().begin() + 1, in.all().end()});
  };
}

Composite import_while(OperatorReader& node) {
  enum { kCondition, kBody };
  node.keep_encoded();
  const GraphPointer condition = node.subgraph(kCondition);
  const GraphPointer body = node.subgraph(kBody);
  const auto holds = [=](ir::GraphBuilder& builder, const Values& state) {
    return Arguments(builder, expand(*condition, builder, state))[0];
  };
  const auto turn = [=](const Arguments& in) {
    Values outputs = expand(*body, in.builder(), in.all());
    outputs.insert(outputs.begin(), holds(in.builder(), outputs));
    return outputs;
  };
  const auto loop = ir::make_loop(turn, {node.node().inputs.size()}, node.node().origin);
  return [=](const Arguments& in) {
    return repeat(loop, holds(in.builder(), in.all()), in.all(), {});
  };
}

}  // namespace

OperatorTable control_flow_operators() { return {{"IF", import_if}, {"WHILE", import_while}}; }

}  // namespace treadle::tflite
