// Quantised addition and subtraction, in fixed point.
//
// Models write them in floats, between dequantising and quantising. However they do, the result is
// a weighted sum of two bytes that is clamped and rounded once.
#include <cmath>
#include <optional>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/bytes.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

using ir::ScalarOp;

/// clamp(weights . operands + offset), and then perhaps rounded and moved to a zero point.
struct WeightedSum {
  std::array<double, 2> weights = {};
  double offset = 0;
  double low = -kInfinity;
  double high = kInfinity;
  std::optional<double> zero_point = std::nullopt;  ///< Set once it is rounded.

  bool is_linear() const { return std::isinf(low) && std::isinf(high) && !zero_point; }

  WeightedSum times(double factor) const {
    const auto [least, most] = std::minmax({low * factor, high * factor});
    return {{weights[0] * factor, weights[1] * factor}, offset * factor, least, most};
  }
};

using Result = std::optional<WeightedSum>;

Result apply_number(ScalarOp op, WeightedSum x, double number) {
  if (!std::isfinite(number)) return {};
  if (x.zero_point) {
    if (op != ScalarOp::add || number != std::round(number)) return {};
    *x.zero_point += number;
    return x;
  }
  const auto with_bounds = [&](auto change) {
    return WeightedSum{x.weights, x.offset, change(x.low), change(x.high)};
  };
  switch (op) {
    case ScalarOp::subtract: number = -number; [[fallthrough]];
    case ScalarOp::add: return {{x.weights, x.offset + number, x.low + number, x.high + number}};
    case ScalarOp::multiply: return number == 0 ? Result() : x.times(number);
    case ScalarOp::divide: return number == 0 ? Result() : x.times(1 / number);
    case ScalarOp::maximum: return with_bounds([=](double end) { return std::max(end, number); });
    case ScalarOp::minimum: return with_bounds([=](double end) { return std::min(end, number); });
    default: return {};
  }
}

Result combine(ScalarOp op, const WeightedSum& a, WeightedSum b) {
  if ((op != ScalarOp::add && op != ScalarOp::subtract) || !a.is_linear() || !b.is_linear()) {
    return {};
  }
  if (op == ScalarOp::subtract) b = b.times(-1);
  return {{{a.weights[0] + b.weights[0], a.weights[1] + b.weights[1]}, a.offset + b.offset}};
}

/// `earlier` has the Result of each term before this one.
Result result_of(const Term& term, std::span<const Term> terms, std::span<const Result> earlier) {
  if (term.kind == Term::Kind::operand) {
    WeightedSum operand;
    operand.weights.at(term.operand) = 1;
    return operand;
  }
  Result x = term.kind == Term::Kind::function ? earlier[term.arguments[0]] : Result();
  if (!x) return {};
  if (term.op == ScalarOp::round && !x->zero_point) x->zero_point = 0;
  // A cast before the last term is to bytes, so it truncates and saturates.
  const bool is_last_cast = term.op == ScalarOp::cast && &term == &terms.back();
  if (term.op == ScalarOp::round || is_last_cast) return x;
  if (arity_of(term) != 2) return {};
  const size_t other = term.arguments[1];
  if (terms[other].kind == Term::Kind::number)
    return apply_number(term.op, *x, terms[other].number);
  return earlier[other] ? combine(term.op, *x, *earlier[other]) : Result();
}

Result as_rounded_sum(const Formula& formula) {
  const auto is_dense_bytes = [&](const Formula::Operand& operand) {
    return is_bytes(operand.dtype) && ir::View{formula.shape, operand.strides}.is_dense();
  };
  if (!is_bytes(formula.dtype) || formula.row_gap > 0 || formula.operands.size() != 2 ||
      !std::ranges::all_of(formula.operands, is_dense_bytes)) {
    return {};
  }
  std::vector<Result> results;
  for (const Term& term : formula.terms) results.push_back(result_of(term, formula.terms, results));
  return results.back() && results.back()->zero_point ? results.back() : Result();
}

/// Nothing if 32 bits would leave too few for the fraction.
std::optional<FixedPointSum> in_fixed_point(const Formula& formula, WeightedSum sum) {
  constexpr int kMinShift = 16;
  constexpr int kMaxShift = 28;
  FixedPointSum fixed{};
  for (size_t index = 0; index < 2; ++index) {  // The kernel takes every byte as unsigned.
    fixed.flips.at(index) = flip_between(formula.operands[index].dtype, DataType::uint8);
    sum.offset -= sum.weights.at(index) * fixed.flips.at(index);
  }
  const double largest =
      255 * (std::abs(sum.weights[0]) + std::abs(sum.weights[1])) + std::abs(sum.offset) + 1;
  const double zero_point = sum.zero_point.value();
  if (!std::isfinite(largest) || std::abs(zero_point) > kFarthestZeroPoint) return {};
  fixed.shift = std::min(kMaxShift, 29 - std::ilogb(largest));
  if (fixed.shift < kMinShift) return {};

  const auto scaled = [&](double x) {
    return static_cast<Word>(std::lround(std::ldexp(x, fixed.shift)));
  };
  fixed.zero_point = static_cast<Word>(zero_point);
  // Rounding keeps the order, so the bounds can be rounded too, and applied after it.
  const auto stored = [&](double x) {
    return static_cast<Word>(saturated(std::nearbyint(x), formula.dtype, fixed.zero_point) +
                             zero_point);
  };
  fixed.weights = {scaled(sum.weights[0]), scaled(sum.weights[1])};
  fixed.offset = scaled(sum.offset);
  fixed.low = stored(sum.low);
  fixed.high = stored(sum.high);
  return fixed;
}

}  // namespace

bool try_byte_sum(Builder& builder, const Formula& formula) {
  const Result sum = as_rounded_sum(formula);
  const std::optional<FixedPointSum> fixed = sum ? in_fixed_point(formula, *sum) : std::nullopt;
  if (!fixed) return false;

  const auto compute = [numbers = *fixed, a = formula.operands[0].address,
                        b = formula.operands[1].address, output = formula.output,
                        add = builder.kernels().integers->add](const Frame& frame, Range bytes) {
    const auto at = [&](Address address) { return frame.at<std::uint8_t>(address, bytes.first); };
    add({{at(a), at(b)}, at(output), bytes.size(), numbers});
  };
  builder.add(byte_loop(element_count(formula.shape), compute));
  return true;
}

}  // namespace treadle::cpu
