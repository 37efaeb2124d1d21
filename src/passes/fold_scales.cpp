// (conv(x, w) + b) * s + t becomes conv(x, w * s) + (b * s + t), and likewise for a matrix product.
// A batch norm that follows neither becomes x * s + t.
#include <algorithm>
#include <cmath>
#include <optional>

#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "passes/passes.h"
#include "passes/patterns.h"
#include "passes/rewriter.h"

namespace treadle::passes {
namespace {

using ir::ScalarOp;
using ir::Value;

/// An Elementwise node that applies one constant per channel to the value before it.
struct ScaleLink {
  size_t node;
  ScalarOp op;
  ir::ValueId constant;
};

class ScaleFolder {
 public:
  explicit ScaleFolder(const ir::Graph& graph)
      : graph_(graph),
        rewriter_(graph),
        uses_(count_uses(graph)),
        reader_(uses_.size(), ir::kNone) {
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      for (const ir::ValueId input : graph.nodes[index].inputs) reader_[input] = index;
    }
  }

  bool has_work() const {
    return std::ranges::any_of(graph_.nodes, [&](const ir::Node& node) {
      return !chain_after(node).empty() || divides_a_gemm(node) ||
             !normalization_from(node).empty();
    });
  }

  ir::Graph run() {
    std::vector<bool> folded(graph_.nodes.size());
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      if (folded[index]) continue;
      const ir::Node& node = graph_.nodes[index];
      const std::vector<ScaleLink> chain = chain_after(node);
      const std::vector<ScaleLink> normalization = normalization_from(node);
      for (const ScaleLink& link : chain.empty() ? normalization : chain) folded[link.node] = true;
      if (!chain.empty()) {
        fold(node, chain);
      } else if (!normalization.empty()) {
        fold_mean(node, normalization);
      } else if (divides_a_gemm(node)) {
        multiply_by_reciprocal(node);
      } else {
        rewriter_.copy(node);
      }
    }
    return rewriter_.finish();
  }

 private:
  /// With `is_by_columns`, as a product needs, the constant may vary along the last axis only.
  std::optional<ScaleLink> link_after(ir::ValueId value, bool is_by_columns = true) const {
    if (uses_[value] != 1 || reader_[value] == ir::kNone) return std::nullopt;
    const ir::Node& node = graph_.nodes[reader_[value]];
    const auto* op = ir::as<ir::Elementwise>(node);
    if (op == nullptr) return std::nullopt;
    const bool comes_first = node.inputs[0] == value;
    const bool commutes = op->op == ScalarOp::add || op->op == ScalarOp::multiply;
    const bool is_inverse = op->op == ScalarOp::subtract || op->op == ScalarOp::divide;
    if (!commutes && !(is_inverse && comes_first)) return std::nullopt;

    const ir::ValueId other = node.inputs[comes_first ? 1 : 0];
    const bool per_channel =
        (!is_by_columns || graph_.type(other).size() == graph_.shape(other).back()) &&
        graph_.shape(node.outputs[0]) == graph_.shape(value);
    if (!graph_.is_constant(other) || !per_channel || graph_.is_sensitive(node.outputs[0])) {
      return std::nullopt;
    }
    return ScaleLink{reader_[value], op->op, other};
  }

  /// Empty unless there is something to gain: a lone bias is as simple as it gets.
  std::vector<ScaleLink> chain_after(const ir::Node& node) const {
    const bool is_product =
        ir::as<ir::Conv>(node) != nullptr || ir::as<ir::MatMul>(node) != nullptr;
    ir::ValueId value = node.outputs[0];
    if (!is_product || !graph_.is_constant(node.inputs[1]) || !is_float(graph_.type(value).dtype))
      return {};
    if (graph_.values[node.inputs[1]].constant->narrow) return {};  // It would become floats.
    std::vector<ScaleLink> chain;
    while (const std::optional<ScaleLink> link = link_after(value)) {
      chain.push_back(*link);
      value = graph_.nodes[link->node].outputs[0];
    }
    if (chain.size() == 1 && chain[0].op == ScalarOp::add) return {};
    return chain;
  }

  /// The s and the t of (x - mean) * s + t, from its subtraction on. Else empty.
  std::vector<ScaleLink> normalization_from(const ir::Node& node) const {
    const auto* op = ir::as<ir::Elementwise>(node);
    if (op == nullptr || op->op != ScalarOp::subtract || !is_float(op->dtype) ||
        !graph_.is_constant(node.inputs[1])) {
      return {};
    }
    const auto scale = link_after(node.outputs[0], false);
    if (!scale || scale->op != ScalarOp::multiply) return {};
    const auto shift = link_after(graph_.nodes[scale->node].outputs[0], false);
    const auto is_like_mean = [&](const ScaleLink& link) {
      return graph_.shape(link.constant) == graph_.shape(node.inputs[1]);
    };
    // A single mean is a zero point, which must give exactly 0.
    const bool matches = shift && shift->op == ScalarOp::add && is_like_mean(*scale) &&
                         is_like_mean(*shift) && graph_.type(node.inputs[1]).size() > 1;
    return matches && is_near_zero(node.inputs[1], scale->constant) ? std::vector{*scale, *shift}
                                                                    : std::vector<ScaleLink>();
  }

  /// Far from zero, x * s and mean * s would cancel, and their rounding would be what is left.
  bool is_near_zero(ir::ValueId mean, ir::ValueId scale) const {
    constexpr double kMaxDeviations = 16;
    const auto numbers = [&](ir::ValueId value) {
      return ir::numbers_of<double>(graph_.values[value].constant->load());
    };
    return std::ranges::equal(numbers(mean), numbers(scale),
                              [](double m, double s) { return std::abs(m * s) <= kMaxDeviations; });
  }

  void fold_mean(const ir::Node& subtraction, const std::vector<ScaleLink>& links) {
    rewriter_.begin(subtraction);
    const Value scale = rewriter_.get(links[0].constant);
    const Value shift =
        rewriter_.get(links[1].constant) - rewriter_.get(subtraction.inputs[1]) * scale;
    rewriter_.set(graph_.nodes[links[1].node].outputs[0],
                  rewriter_.get(subtraction.inputs[0]) * scale + shift);
  }

  /// Attention divides its scores. The reciprocal's rounding is far less than that of their sums.
  bool divides_a_gemm(const ir::Node& node) const {
    const auto* op = ir::as<ir::Elementwise>(node);
    if (op == nullptr || op->op != ScalarOp::divide || !graph_.is_constant(node.inputs[1]))
      return false;
    const size_t producer = graph_.values[node.inputs[0]].producer;
    return producer != ir::kNone && ir::as<ir::MatMul>(graph_.nodes[producer]) != nullptr &&
           !graph_.is_sensitive(node.outputs[0]);
  }

  void multiply_by_reciprocal(const ir::Node& division) {
    const Value divisor = rewriter_.get(division.inputs[1]);
    if (!is_mild(divisor)) return rewriter_.copy(division);
    rewriter_.begin(division);
    rewriter_.set(division.outputs[0], rewriter_.get(division.inputs[0]) * (1 / divisor));
  }

  void fold(const ir::Node& node, const std::vector<ScaleLink>& chain) {
    rewriter_.begin(node);
    Value weights = rewriter_.get(node.inputs[1]);
    Value scale = scalar_like(weights, 1);
    Value bias;
    for (const ScaleLink& link : chain) {
      const Value constant = rewriter_.get(link.constant);
      if (link.op == ScalarOp::multiply || link.op == ScalarOp::divide) {
        scale = binary(link.op, scale, constant);
        if (bias) bias = binary(link.op, bias, constant);
      } else {
        bias = binary(link.op, bias ? bias : scalar_like(weights, 0), constant);
      }
    }
    const int64_t channel_axis = ir::as<ir::Conv>(node) != nullptr ? 0 : -1;
    weights = weights * along_axis(scale, channel_axis, weights.rank());
    const Value product = ir::emit(node.op, {rewriter_.get(node.inputs[0]), weights});
    rewriter_.set(graph_.nodes[chain.back().node].outputs[0], bias ? product + bias : product);
  }

  const ir::Graph& graph_;
  Rewriter rewriter_;
  std::vector<int> uses_;
  std::vector<size_t> reader_;
};

}  // namespace

ir::Graph fold_scales(ir::Graph graph) {
  ScaleFolder folder(graph);
  return folder.has_work() ? folder.run() : std::move(graph);
}

}  // namespace treadle::passes
