#include "ir/loops/linear_values.h"

#include <algorithm>

#include "ir/ops/arithmetic.h"
#include "ir/view.h"

namespace treadle::ir {
namespace {

/// Values are evaluated by recursion.
constexpr int kMaxLinearDepth = 64;
constexpr int64_t kMaxLinearElements = 16;

bool can_be_linear(const TensorType& type) {
  using enum DataType;
  return (type.dtype == int32 || type.dtype == int64 || type.dtype == boolean) &&
         are_constant(type.shape) && type.size() > 0 && type.size() <= kMaxLinearElements;
}

DataType widest_like(DataType dtype) {
  return dtype == DataType::boolean ? dtype : DataType::int64;
}

bool is_within(const Ends& x, int64_t bound) {
  const auto fits = [&](Size number) { return number <= bound && number >= -bound; };
  return std::ranges::all_of(x.first.sizes(), fits) && std::ranges::all_of(x.last.sizes(), fits);
}

/// Whether one is the smaller at first, and the other at last.
bool change_order(const Ends& a, const Ends& b) {
  const Value crosses = (less(a.first, b.first) & less(b.last, a.last)) |
                        (less(b.first, a.first) & less(a.last, b.last));
  return std::ranges::count(crosses.integers(), 1) > 0;
}

bool keeps_linear(const Elementwise& map, std::span<const Ends> operands) {
  switch (map.op) {
    case ScalarOp::negate:
    case ScalarOp::add:
    case ScalarOp::subtract:
    case ScalarOp::select: return true;
    case ScalarOp::cast: return map.dtype != DataType::boolean;
    case ScalarOp::multiply:
      return (operands[0].are_equal() || operands[1].are_equal()) &&
             is_within(operands[0], INT32_MAX) && is_within(operands[1], INT32_MAX);
    case ScalarOp::minimum:
    case ScalarOp::maximum:
    case ScalarOp::equal:
    case ScalarOp::less:
    case ScalarOp::less_equal: return !change_order(operands[0], operands[1]);
    default: return false;
  }
}

bool keeps_linear(const Node& node, std::span<const Ends> operands) {
  if (const auto* map = as<Elementwise>(node)) {
    if (operands.back().first.dtype() == DataType::boolean) return true;
    return keeps_linear(*map, operands);
  }
  return is_view(node.op) || as<Concat>(node) || (as<Gather>(node) && operands[1].are_equal());
}

}  // namespace

std::optional<Ends> LinearValues::ends_of(const Value& value, int depth) {
  if (!ends_.contains(value.id())) ends_[value.id()] = evaluate(value, depth);
  return ends_.at(value.id());
}

std::optional<Ends> LinearValues::evaluate(const Value& value, int depth) {
  if (!can_be_linear(value.type())) return std::nullopt;
  if (value.is_known()) {
    const Value wide = cast(value, widest_like(value.dtype()));
    return Ends{wide, wide};
  }
  GraphBuilder& builder = value.builder();
  const size_t producer = builder.graph().values[value.id()].producer;
  if (producer == kNone || depth == kMaxLinearDepth) return std::nullopt;

  Node node = builder.graph().nodes[producer];
  std::vector<Ends> operands;
  for (const ValueId input : node.inputs) {
    const std::optional<Ends> ends = ends_of({builder, input}, depth + 1);
    if (!ends) return std::nullopt;
    operands.push_back(*ends);
  }
  if (!keeps_linear(node, operands)) return std::nullopt;

  if (auto* map = std::get_if<Elementwise>(&node.op)) map->dtype = widest_like(map->dtype);
  const auto at = [&](Value Ends::*end) {
    Values inputs;
    for (const Ends& operand : operands) inputs.push_back(operand.*end);
    return emit(node.op, inputs);
  };
  const Ends result{at(&Ends::first), at(&Ends::last)};
  if (!result.first.is_known() || !result.last.is_known()) return std::nullopt;
  switch (value.dtype()) {
    case DataType::boolean: return result.are_equal() ? std::optional(result) : std::nullopt;
    // What wraps around is not linear.
    case DataType::int32:
      return is_within(result, INT32_MAX) ? std::optional(result) : std::nullopt;
    default:
      return result.are_equal() || is_within(result, INT64_MAX / 2) ? std::optional(result)
                                                                    : std::nullopt;
  }
}

}  // namespace treadle::ir
