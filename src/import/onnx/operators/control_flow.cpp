// Operators that hold graphs.
#include "import/onnx/operators.h"

namespace treadle::onnx {
namespace {

/// Only the branch that is taken is ever expanded, so the two may differ in their shapes.
Composite import_if(NodeReader& node) {
  const Subgraph then_branch = node.subgraph("then_branch");
  const Subgraph else_branch = node.subgraph("else_branch");
  return [=](const Arguments& in) {
    return (in[0].integer() != 0 ? then_branch : else_branch).expand(in);
  };
}

}  // namespace

OperatorTable control_flow_operators() { return {{"If", import_if}}; }

}  // namespace treadle::onnx
