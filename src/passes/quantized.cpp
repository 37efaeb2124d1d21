#include "passes/quantized.h"

#include <algorithm>
#include <cmath>

#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "passes/folding_builder.h"
#include "passes/patterns.h"

namespace treadle::passes {
namespace {

using ir::ScalarOp;
using ir::Value;
using ir::Values;
using Result = std::optional<Quantized>;

Value list_of(const Value& beside, DataType dtype, double number) {
  return full(beside.builder(), {dtype, {1}}, number);
}

Result converted(const Value& integers, DataType dtype) {
  if (!is_bytes(integers.dtype())) return std::nullopt;
  if (dtype != DataType::float32 && dtype != DataType::int32) return std::nullopt;
  return Quantized{dtype, integers, list_of(integers, integers.dtype(), 0),
                   list_of(integers, dtype, 1)};
}

/// `x` with one of its lists replaced by `parameter`, which must vary along no axis but x's own.
Result with_list(Quantized x, Value Quantized::*list, const Value& parameter) {
  const Sizes shape = parameter.shape();
  if (parameter.size() > 1) {
    const int64_t axis = std::ranges::max_element(shape, {}, &Size::hint) - shape.begin();
    if (parameter.size() != shape[axis] || shape[axis] != x.integers.size(axis)) return {};
    if (x.axis.value_or(axis) != axis) return {};
    x.axis = axis;
  }
  x.*list = reshape(parameter, {-1});
  return x;
}

/// `offset` as integers of `dtype`, if it is known to hold only such.
Value as_zero_point(const Value& offset, DataType dtype, const QuantizedValues& values) {
  if (!offset.constant()) {
    const Result known = values.find(offset);
    const bool is_plain = known && as_number(known->zero_point) == 0 &&
                          as_number(known->scale) == 1 && known->integers.dtype() == dtype;
    return is_plain ? known->integers : Value();
  }
  if (std::ranges::count_if(offset.shape(), [](int64_t size) { return size > 1; }) > 1) return {};
  const std::vector<double> numbers = offset.reals();
  const auto [least, most] = std::ranges::minmax(numbers);
  const auto is_whole = [](double number) { return number == std::round(number); };
  const double lowest = dtype == DataType::int8 ? -128 : 0;
  if (!std::ranges::all_of(numbers, is_whole) || least < lowest || most > lowest + 255) return {};
  return least == most ? list_of(offset, dtype, least) : cast(offset, dtype);
}

/// The steps of dequantising, and those of quantising that undo them.
Result apply_function(Quantized x, ScalarOp op, const Value& operand,
                      const QuantizedValues& values) {
  const std::optional<double> scale = as_number(x.scale);
  if (op == ScalarOp::divide && is_float(x.dtype) && scale && std::isnormal(*scale) &&
      scale == as_number(operand)) {
    return with_list(x, &Quantized::scale, list_of(operand, x.dtype, 1));
  }
  if (scale != 1) return {};
  if (op == ScalarOp::round) return x;
  if (op == ScalarOp::multiply) return with_list(x, &Quantized::scale, operand);
  if (op == ScalarOp::add && is_same_number(x.zero_point, operand)) {
    return converted(x.integers, x.dtype);
  }
  if (op != ScalarOp::subtract || as_number(x.zero_point) != 0) return {};
  // Equal zero points become one number, which would no longer broadcast x to their shape.
  for (int64_t axis = 0; axis < operand.rank(); ++axis) {
    if (operand.size(axis) != 1 && operand.size(axis) != x.integers.size(axis)) return {};
  }
  const Value zero_point = as_zero_point(operand, x.integers.dtype(), values);
  return zero_point ? with_list(x, &Quantized::zero_point, zero_point) : std::nullopt;
}

/// Applies `change` to those of the lists that have more than one number.
template <typename Change>
void change_lists(Quantized& x, const Change& change) {
  for (Value* list : {&x.zero_point, &x.scale}) {
    if (list->size() > 1) *list = change(*list);
  }
}

// Each `move` adapts the lists and the axis of x to a node, or says that it cannot.

template <typename Op>
bool move(Quantized& /*x*/, const Op& /*op*/, Values& /*inputs*/) {
  return false;
}

bool move(Quantized& x, const ir::Transpose& op, Values& /*inputs*/) {
  if (x.axis) x.axis = inverse_permutation(op.permutation)[*x.axis];
  return true;
}

/// The axis may merge with its neighbours, but not be split.
bool move(Quantized& x, const ir::Reshape& op, Values& /*inputs*/) {
  if (!x.axis) return true;
  const SymbolicSplit old = split_at(x.integers.shape(), *x.axis);
  for (int64_t axis = 0; axis < std::ssize(op.shape); ++axis) {
    const SymbolicSplit merged = split_at(op.shape, axis);
    if (old.outer % merged.outer != 0 || old.inner % merged.inner != 0) continue;
    const Sizes parts = {old.outer / merged.outer, old.size, old.inner / merged.inner};
    change_lists(x, [&](const Value& list) {
      return reshape(broadcast_to(along_axis(list, 1, 3), parts), {-1});
    });
    x.axis = axis;
    return true;
  }
  return false;
}

bool move(Quantized& x, const ir::Slice& op, Values& /*inputs*/) {
  if (!x.axis) return true;
  const ir::Slice along{{op.starts[*x.axis]}, {op.steps[*x.axis]}, {op.shape[*x.axis]}};
  change_lists(x, [&](const Value& list) { return ir::emit(along, {list}); });
  return true;
}

bool move(Quantized& x, const ir::Gather& op, Values& inputs) {
  if (x.axis != op.axis) return true;
  change_lists(x, [&](const Value& list) { return ir::emit(ir::Gather{0}, {list, inputs[1]}); });
  return true;
}

/// A border of zeros is one of zero points.
bool move(Quantized& x, const ir::Pad& op, Values& inputs) {
  const bool grows_lists = x.axis && op.before[*x.axis] + op.after[*x.axis] > 0;
  if (as_number(inputs[1]) != 0 || x.zero_point.size() > 1 || grows_lists) return false;
  inputs[1] = reshape(x.zero_point, {});
  return true;
}

/// A positive scale keeps the order. A window that lay in the padding would give an infinity.
bool move(Quantized& x, const ir::Pool& op, Values& /*inputs*/) {
  const ir::Window& window = op.window;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const Size pad = std::max(window.pads_before[axis], window.pads_after[axis]);
    if (pad >= window.size[axis] || (pad > 0 && window.dilations[axis] > 1)) return false;
  }
  return op.reduction == ir::Reduction::maximum && !x.axis && as_number(x.scale) > 0;
}

/// The parts' lists along `axis`, which stay one number if they all are the same.
Value joined_lists(const std::vector<Quantized>& parts, Value Quantized::*list, int64_t axis) {
  const Value first = parts[0].*list;
  const auto is_same = [&](const Quantized& part) { return is_same_number(first, part.*list); };
  if (std::ranges::all_of(parts, is_same)) return first;
  Values lists;
  for (const Quantized& part : parts) {
    lists.push_back(broadcast_to(part.*list, {part.integers.size(axis)}));
  }
  return concat(lists, 0);
}

}  // namespace

Value Quantized::spread(const Value& list) const {
  return axis && list.size() > 1 ? along_axis(list, *axis, integers.rank()) : reshape(list, {});
}

Result QuantizedValues::find(const Value& value) const {
  const ir::ConstantPointer constant = value.constant();
  if (!constant) {
    const auto entry = known_.find(value.id());
    return entry == known_.end() ? Result() : entry->second;
  }
  const LazyConstant* lazy = as_lazy(*constant);
  if (lazy == nullptr) return {};
  Values inputs;
  for (const ir::ConstantPointer& input : lazy->inputs) {
    inputs.push_back(value.builder().constant(input));
  }
  return follow(lazy->primitive, inputs);
}

Result QuantizedValues::follow(const ir::Primitive& primitive, const Values& inputs) const {
  if (const auto* op = std::get_if<ir::Concat>(&primitive)) return join(*op, inputs);
  const auto* function = std::get_if<ir::Elementwise>(&primitive);
  if (function != nullptr && function->op == ScalarOp::cast) {
    return converted(inputs[0], function->dtype);
  }
  Result x = find(inputs[0]);
  if (!x) return {};
  if (function != nullptr) return apply_function(*x, function->op, inputs.back(), *this);

  Values operands = inputs;
  if (!std::visit([&](const auto& op) { return move(*x, op, operands); }, primitive)) return {};
  operands[0] = x->integers;
  x->integers = ir::emit(primitive, operands);
  return x;
}

Result QuantizedValues::join(const ir::Concat& op, const Values& inputs) const {
  std::vector<Quantized> parts;
  Values integers;
  for (const Value& input : inputs) {
    const Result part = find(input);
    if (!part || part->axis.value_or(op.axis) != op.axis) return {};
    integers.push_back(parts.emplace_back(*part).integers);
    if (integers.back().dtype() != integers.front().dtype()) return {};
  }
  Quantized whole{parts[0].dtype, concat(integers, op.axis),
                  joined_lists(parts, &Quantized::zero_point, op.axis),
                  joined_lists(parts, &Quantized::scale, op.axis)};
  if (whole.zero_point.size() > 1 || whole.scale.size() > 1) whole.axis = op.axis;
  return whole;
}

Value QuantizedValues::dequantize(const Quantized& quantized) {
  const Value zero_point = cast(quantized.spread(quantized.zero_point), quantized.dtype);
  const Value value =
      (cast(quantized.integers, quantized.dtype) - zero_point) * quantized.spread(quantized.scale);
  known_.emplace(value.id(), quantized);
  return value;
}

}  // namespace treadle::passes
