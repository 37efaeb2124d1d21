#include "ir/ops/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/numbers.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// Where rounding towards zero, as `/` and `%` do, differs from rounding down.
Value rounds_up(const Value& remainder, const Value& divisor) {
  return not_equal(remainder, 0) & (less(remainder, 0) ^ less(divisor, 0));
}

/// The type in which a power is computed. A float32 would round an integer result, and a half the
/// exponent.
DataType power_type(DataType base, DataType exponent) {
  if (is_float(exponent) && !is_float(base)) return DataType::float64;
  return base == DataType::float16 && exponent != base ? DataType::float32 : base;
}

}  // namespace

Value elementwise(ScalarOp op, Values operands) {
  int64_t rank = 0;
  for (const Value& operand : operands) rank = std::max(rank, operand.rank());
  for (Value& operand : operands) operand = with_rank(operand, rank);
  const DataType dtype = info_of(op).is_comparison ? DataType::boolean : operands.back().dtype();
  return emit(Elementwise{op, dtype}, operands);
}

Value cast(const Value& x, DataType dtype) {
  return x.dtype() == dtype ? x : emit(Elementwise{ScalarOp::cast, dtype}, {x});
}

Value widened(const Value& x) {
  return x.dtype() == DataType::float16 ? cast(x, DataType::float32) : x;
}

Value scalar_like(const Value& like, double number, int64_t rank) {
  return like.builder().constant(tensor_of<double>({number}, like.dtype(), Shape(rank, 1)));
}

Value integer_scalar(GraphBuilder& builder, Size number) {
  return builder.size_list({DataType::int64, {}}, {number});
}

Value integer_list(GraphBuilder& builder, const Sizes& numbers) {
  return builder.size_list({DataType::int64, {std::ssize(numbers)}}, numbers);
}

Value Operand::beside(const Operand& other) const {
  if (!is_number_) return value_;
  const Value& like = other.value_;
  if (size_.is_constant()) return scalar_like(like, number_, like.rank());
  return with_rank(cast(integer_scalar(like.builder(), size_), like.dtype()), like.rank());
}

Value binary(ScalarOp op, const Operand& a, const Operand& b) {
  return elementwise(op, {a.beside(b), b.beside(a)});
}

Value select(const Value& condition, const Operand& if_true, const Operand& if_false) {
  return elementwise(ScalarOp::select,
                     {condition, if_true.beside(if_false), if_false.beside(if_true)});
}

Value unfused(const Value& product) {
  return maximum(product, std::numeric_limits<float>::lowest());
}

Value round_to_bfloat16(const Value& x) {
  using Limits = std::numeric_limits<float>;
  constexpr int kStepsPerOctave = 128;
  const Value wide = cast(x, DataType::float32);
  // No primitive sees an exponent, so bisection finds the power of two below each magnitude.
  const Value magnitude = minimum(abs(wide), Limits::max());
  Value octave = scalar_like(wide, Limits::min());
  for (const int exponent : {127, 64, 32, 16, 8, 4, 2, 1}) {
    const Value higher = octave * std::ldexp(1.0, exponent);
    octave = select(less_equal(higher, magnitude), higher, octave);
  }
  return round(wide / octave * kStepsPerOctave) / kStepsPerOctave * octave;
}

Value power(const Value& base, const Value& exponent) {
  if (exponent.constant() && exponent.size() == 1 && exponent.rank() <= base.rank()) {
    const double number = exponent.real();
    if (number == 1) return base;
    if (number == 2) return base * base;
    if (number == 3) return base * base * base;
    if (number == 0.5 && is_float(base.dtype())) return sqrt(base);
  }
  const DataType dtype = power_type(base.dtype(), exponent.dtype());
  return cast(binary(ScalarOp::power, cast(base, dtype), cast(exponent, dtype)), base.dtype());
}

Value sign(const Value& x) { return select(greater(x, 0), 1, select(less(x, 0), -1, x)); }

Value floor_divide(const Value& a, const Value& b) {
  if (is_float(a.dtype())) return floor(a / b);
  return a / b - cast(rounds_up(a % b, b), a.dtype());
}

Value floor_modulo(const Value& a, const Value& b) {
  const Value remainder = a % b;
  return select(rounds_up(remainder, b), remainder + b, remainder);
}

}  // namespace treadle::ir
