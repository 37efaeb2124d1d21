// Building a new graph from an old one, node by node. Every pass works this way.
#pragma once

#include "passes/folding_builder.h"

namespace treadle::passes {

class Rewriter {
 public:
  /// The new graph starts with the old one's inputs.
  explicit Rewriter(const ir::Graph& old);

  /// The new Value that stands for an old one.
  ir::Value get(ir::ValueId old);
  ir::Values get(const ir::ValueIds& old);
  void set(ir::ValueId old, const ir::Value& value) { values_[old] = value; }
  void set(const ir::ValueIds& old, const ir::Values& values);

  /// Nodes that are added from now on come from `node`.
  void begin(const ir::Node& node) { builder_.set_origin(node.origin); }

  /// Adds an old node as it is.
  void copy(const ir::Node& node);

  ir::GraphBuilder& builder() { return builder_; }
  ir::Graph finish() { return builder_.finish(get(old_.outputs)); }

 private:
  const ir::Graph& old_;
  FoldingBuilder builder_;
  ir::Values values_;
};

}  // namespace treadle::passes
