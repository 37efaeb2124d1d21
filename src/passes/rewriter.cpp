#include "passes/rewriter.h"

namespace treadle::passes {

Rewriter::Rewriter(const ir::Graph& old) : old_(old), values_(old.values.size()) {
  builder_.reserve(old.nodes.size());
  for (const ir::ValueId input : old.inputs) set(input, builder_.input(old.type(input)));
}

ir::Value Rewriter::get(ir::ValueId old) {
  const ir::ConstantPointer& constant = old_.values[old].constant;
  if (!values_[old] && constant) values_[old] = builder_.constant(constant);
  return values_[old];
}

ir::Values Rewriter::get(const ir::ValueIds& old) {
  ir::Values values;
  for (const ir::ValueId value : old) values.push_back(get(value));
  return values;
}

void Rewriter::set(const ir::ValueIds& old, const ir::Values& values) {
  for (size_t index = 0; index < old.size(); ++index) set(old[index], values[index]);
}

void Rewriter::copy(const ir::Node& node) {
  begin(node);
  set(node.outputs, builder_.add(node.op, get(node.inputs)));
}

}  // namespace treadle::passes
