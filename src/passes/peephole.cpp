#include "passes/peephole.h"

#include <algorithm>
#include <optional>

#include "ir/ops/movement.h"

namespace treadle::passes {
namespace {

using ir::TensorType;
using ir::Value;
using ir::Values;

/// A copy of the node that made a value, since adding nodes moves the graph's own.
template <typename Op>
struct Producer {
  Op op;
  Values inputs;
};

template <typename Op>
std::optional<Producer<Op>> produced_by(const Value& value) {
  const ir::Graph& graph = value.builder().graph();
  const size_t index = graph.values[value.id()].producer;
  const Op* op = index == ir::kNone ? nullptr : ir::as<Op>(graph.nodes[index]);
  if (op == nullptr) return std::nullopt;
  Producer<Op> producer{*op};
  for (const ir::ValueId input : graph.nodes[index].inputs) {
    producer.inputs.emplace_back(value.builder(), input);
  }
  return producer;
}

bool is_number(const Value& value, double number) {
  return value.size() == 1 && value.constant() && value.real() == number;
}

Value if_unchanged(const Value& x, const TensorType& type) {
  return x.type() == type ? x : Value();
}

/// Moves a border of zeros around the spatial axes of `x` into `window`; returns what was padded.
Value absorb_padding(const Value& x, ir::Window& window) {
  const auto pad = produced_by<ir::Pad>(x);
  if (!pad || !is_number(pad->inputs[1], 0)) return {};
  const Value& source = pad->inputs[0];
  if (source.size(0) != x.size(0) || source.size(-1) != x.size(-1)) return {};
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    window.pads_before[axis] += pad->op.before[axis + 1];
    window.pads_after[axis] += pad->op.after[axis + 1];
  }
  return source;
}

template <typename Op>
Value apply_rules(const Op& /*op*/, const Values& /*inputs*/, const TensorType& /*type*/) {
  return {};
}

Value apply_rules(const ir::Elementwise& op, const Values& inputs, const TensorType& type) {
  using enum ir::ScalarOp;
  if (op.op == cast) return if_unchanged(inputs[0], type);
  const bool is_scaling = op.op == multiply || op.op == divide;
  if (!is_scaling && op.op != add && op.op != subtract) return {};
  return is_number(inputs[1], is_scaling ? 1 : 0) ? inputs[0] : Value();
}

Value apply_rules(const ir::Reshape& op, const Values& inputs, const TensorType& type) {
  const auto earlier = produced_by<ir::Reshape>(inputs[0]);
  return earlier ? reshape(earlier->inputs[0], op.shape) : if_unchanged(inputs[0], type);
}

Value apply_rules(const ir::Transpose& op, const Values& inputs, const TensorType& /*type*/) {
  if (std::ranges::is_sorted(op.permutation)) return inputs[0];
  const auto earlier = produced_by<ir::Transpose>(inputs[0]);
  if (!earlier) return {};
  return transpose(earlier->inputs[0], permuted(earlier->op.permutation, op.permutation));
}

Value apply_rules(const ir::Slice& op, const Values& inputs, const TensorType& type) {
  const bool forwards = std::ranges::all_of(op.steps, [](int64_t step) { return step > 0; });
  return forwards ? if_unchanged(inputs[0], type) : Value();
}

Value apply_rules(const ir::Broadcast& /*op*/, const Values& inputs, const TensorType& type) {
  return if_unchanged(inputs[0], type);
}

Value apply_rules(const ir::Concat& op, const Values& inputs, const TensorType& /*type*/) {
  Values parts = inputs;
  const bool had_empty = std::erase_if(parts, [](const Value& x) { return x.size() == 0; }) > 0;
  if (parts.size() == 1) return parts[0];
  return had_empty ? concat(parts, op.axis) : Value();
}

Value apply_rules(const ir::Pad& /*op*/, const Values& inputs, const TensorType& type) {
  return inputs[0].size() == 0 ? broadcast_to(inputs[1], type.shape)
                               : if_unchanged(inputs[0], type);
}

Value apply_rules(const ir::Scatter& /*op*/, const Values& inputs, const TensorType& /*type*/) {
  return inputs[1].size() == 0 ? inputs[0] : Value();
}

Value apply_rules(const ir::Reduce& /*op*/, const Values& inputs, const TensorType& type) {
  return if_unchanged(inputs[0], type);
}

Value apply_rules(ir::Conv op, const Values& inputs, const TensorType& /*type*/) {
  const Value source = absorb_padding(inputs[0], op.window);
  return source ? ir::emit(std::move(op), {source, inputs[1]}) : Value();
}

Value apply_rules(ir::Pool op, const Values& inputs, const TensorType& /*type*/) {
  if (op.reduction != ir::Reduction::sum) return {};
  const Value source = absorb_padding(inputs[0], op.window);
  return source ? ir::emit(std::move(op), {source}) : Value();
}

}  // namespace

Value simplify(const ir::Primitive& primitive, const Values& inputs, const TensorType& type) {
  return std::visit([&](const auto& op) { return apply_rules(op, inputs, type); }, primitive);
}

}  // namespace treadle::passes
