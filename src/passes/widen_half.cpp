// Float16 is a way to store a model, not to compute it: sums of halves overflow and lose digits.
#include <algorithm>

#include "ir/ops/arithmetic.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace treadle::passes {

ir::Graph widen_half(ir::Graph graph) {
  const auto is_half = [](const ir::ValueInfo& x) { return x.type.dtype == DataType::float16; };
  if (std::ranges::none_of(graph.values, is_half)) return graph;

  Rewriter rewriter(graph);
  const auto widen = [&](ir::ValueId value) {
    if (is_half(graph.values[value])) {
      rewriter.set(value, cast(rewriter.get(value), DataType::float32));
    }
  };
  for (ir::Node node : graph.nodes) {
    rewriter.begin(node);
    std::ranges::for_each(node.inputs, widen);
    auto* op = std::get_if<ir::Elementwise>(&node.op);
    if (op != nullptr && op->op != ir::ScalarOp::cast && op->dtype == DataType::float16) {
      op->dtype = DataType::float32;
    }
    rewriter.copy(node);
  }
  for (const ir::ValueId output : graph.outputs) {
    rewriter.set(output, cast(rewriter.get(output), graph.type(output).dtype));
  }
  return rewriter.finish();
}

}  // namespace treadle::passes
