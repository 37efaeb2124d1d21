// (conv(x, v) + a) + (conv(x, w) + b) becomes conv(x, v + w) + (a + b).
#include <algorithm>
#include <optional>

#include "ir/ops/arithmetic.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace treadle::passes {
namespace {

/// A convolution with constant weights, and perhaps a constant that is added to it.
struct Branch {
  const ir::Node* node;
  ir::ValueId bias;

  const ir::Conv& conv() const { return std::get<ir::Conv>(node->op); }
};

bool is_sum(const ir::Node& node) {
  const auto* op = ir::as<ir::Elementwise>(node);
  return op != nullptr && op->op == ir::ScalarOp::add;
}

/// The zeros around the taps of `inner` that make it `outer`. Nothing if it does not lie within.
std::optional<ir::Pad> margins_of(const ir::Window& inner, const ir::Window& outer) {
  const Integers ones(outer.size.size(), 1);
  if (inner.strides != outer.strides || inner.dilations != ones || outer.dilations != ones) {
    return std::nullopt;
  }
  ir::Pad pad{Sizes(ones.size() + 2), Sizes(ones.size() + 2)};
  for (size_t axis = 0; axis < ones.size(); ++axis) {
    const Size before = outer.pads_before[axis] - inner.pads_before[axis];
    const Size after = outer.size[axis] - inner.size[axis] - before;
    if (!before.is_constant() || before < 0 || after < 0) return std::nullopt;
    pad.before[axis + 1] = before;
    pad.after[axis + 1] = after;
  }
  return pad;
}

class ConvolutionMerger {
 public:
  explicit ConvolutionMerger(const ir::Graph& graph) : graph_(graph), uses_(count_uses(graph)) {}

  struct Merger {
    Branch inner;
    Branch outer;
    ir::Pad margins;
  };

  std::optional<Merger> match(const ir::Node& sum) const {
    if (!is_sum(sum) || graph_.is_sensitive(sum.outputs[0])) return std::nullopt;
    for (size_t side = 0; side < 2; ++side) {
      const auto inner = branch_to(sum.inputs[side]);
      const auto outer = branch_to(sum.inputs[1 - side]);
      if (!inner || !outer || inner->node->inputs[0] != outer->node->inputs[0] ||
          inner->conv().groups != outer->conv().groups ||
          graph_.shape(inner->node->outputs[0]) != graph_.shape(outer->node->outputs[0])) {
        return std::nullopt;
      }
      if (const auto margins = margins_of(inner->conv().window, outer->conv().window)) {
        return Merger{*inner, *outer, *margins};
      }
    }
    return std::nullopt;
  }

  ir::Graph run() const {
    Rewriter rewriter(graph_);
    for (const ir::Node& node : graph_.nodes) {
      const std::optional<Merger> merger = match(node);
      merger ? rewriter.set(node.outputs[0], merge(*merger, rewriter)) : rewriter.copy(node);
    }
    return rewriter.finish();
  }

 private:
  const ir::Node* sole_source(ir::ValueId value) const {
    const size_t producer = graph_.values[value].producer;
    return uses_[value] == 1 && producer != ir::kNone ? &graph_.nodes[producer] : nullptr;
  }

  std::optional<Branch> branch_to(ir::ValueId value) const {
    Branch branch{sole_source(value), ir::kNone};
    if (branch.node != nullptr && is_sum(*branch.node) &&
        graph_.is_constant(branch.node->inputs[1])) {
      branch = {sole_source(branch.node->inputs[0]), branch.node->inputs[1]};
    }
    const bool suits = branch.node != nullptr && ir::as<ir::Conv>(*branch.node) != nullptr &&
                       graph_.is_constant(branch.node->inputs[1]) &&
                       is_float(graph_.type(value).dtype);
    return suits ? std::optional(branch) : std::nullopt;
  }

  static ir::Value merge(const Merger& merger, Rewriter& rewriter) {
    const ir::Node& outer = *merger.outer.node;
    rewriter.begin(outer);
    const ir::Value small = rewriter.get(merger.inner.node->inputs[1]);
    const ir::Value weights =
        rewriter.get(outer.inputs[1]) + ir::emit(merger.margins, {small, scalar_like(small, 0)});
    ir::Value bias;
    for (const ir::ValueId own : {merger.inner.bias, merger.outer.bias}) {
      if (own != ir::kNone) bias = bias ? bias + rewriter.get(own) : rewriter.get(own);
    }
    const ir::Value product = ir::emit(outer.op, {rewriter.get(outer.inputs[0]), weights});
    return bias ? product + bias : product;
  }

  const ir::Graph& graph_;
  std::vector<int> uses_;
};

}  // namespace

ir::Graph merge_convolutions(ir::Graph graph) {
  const ConvolutionMerger merger(graph);
  const auto matches = [&](const ir::Node& node) { return merger.match(node).has_value(); };
  return std::ranges::any_of(graph.nodes, matches) ? merger.run() : std::move(graph);
}

}  // namespace treadle::passes
