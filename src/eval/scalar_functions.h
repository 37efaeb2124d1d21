// What each ScalarOp and Reduction computes, on the wide types of ir/numbers.h.
//
// Integer arithmetic wraps. An integer division or remainder by zero fails the run.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/data_type.h"
#include "eval/evaluate.h"
#include "ir/primitives.h"

namespace treadle::eval {

/// The type in which sums and products of T are formed: unsigned for integers, so that they wrap.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;

template <typename T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <typename T>
T multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <typename T>
bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

/// Rounds towards zero.
template <typename Integer>
Integer divide(Integer a, Integer b) {
  if (b == 0) fail_division_by_zero();
  if (is_negative(b) && b == static_cast<Integer>(-1)) return subtract<Integer>(0, a);
  return a / b;
}

template <typename Integer>
Integer power(Integer base, Integer exponent) {
  if (is_negative(exponent)) {
    const bool is_unit = base == 1 || base == static_cast<Integer>(-1);
    return is_unit ? (exponent % 2 == 0 ? 1 : base) : 0;
  }
  Integer result = 1;
  for (; exponent != 0; exponent /= 2, base = multiply(base, base)) {
    if (exponent % 2 != 0) result = multiply(result, base);
  }
  return result;
}

/// Calls `use` with the function of two doubles for `op`. A unary one ignores the second.
template <typename Use>
void with_float_function(ir::ScalarOp op, const Use& use) {
  using Op = ir::ScalarOp;
  switch (op) {
    case Op::negate: return use([](double x, double) { return -x; });
    case Op::abs: return use([](double x, double) { return std::abs(x); });
    case Op::floor: return use([](double x, double) { return std::floor(x); });
    case Op::ceil: return use([](double x, double) { return std::ceil(x); });
    case Op::round: return use([](double x, double) { return std::nearbyint(x); });  // To even.
    case Op::sqrt: return use([](double x, double) { return std::sqrt(x); });
    case Op::exp: return use([](double x, double) { return std::exp(x); });
    case Op::expm1: return use([](double x, double) { return std::expm1(x); });
    case Op::log: return use([](double x, double) { return std::log(x); });
    case Op::log1p: return use([](double x, double) { return std::log1p(x); });
    case Op::erf: return use([](double x, double) { return std::erf(x); });
    case Op::sigmoid: return use([](double x, double) { return 1 / (1 + std::exp(-x)); });
    case Op::sin: return use([](double x, double) { return std::sin(x); });
    case Op::cos: return use([](double x, double) { return std::cos(x); });
    case Op::tan: return use([](double x, double) { return std::tan(x); });
    case Op::asin: return use([](double x, double) { return std::asin(x); });
    case Op::acos: return use([](double x, double) { return std::acos(x); });
    case Op::atan: return use([](double x, double) { return std::atan(x); });
    case Op::sinh: return use([](double x, double) { return std::sinh(x); });
    case Op::cosh: return use([](double x, double) { return std::cosh(x); });
    case Op::tanh: return use([](double x, double) { return std::tanh(x); });
    case Op::asinh: return use([](double x, double) { return std::asinh(x); });
    case Op::acosh: return use([](double x, double) { return std::acosh(x); });
    case Op::atanh: return use([](double x, double) { return std::atanh(x); });
    case Op::divide: return use([](double a, double b) { return a / b; });
    case Op::remainder: return use([](double a, double b) { return std::fmod(a, b); });
    case Op::power: return use([](double a, double b) { return std::pow(a, b); });
    case Op::atan2: return use([](double a, double b) { return std::atan2(a, b); });
    default: return;
  }
}

/// The same for integers. A shift by the type's width or more shifts every bit out.
template <typename T, typename Use>
void with_integer_function(ir::ScalarOp op, const Use& use) {
  using Op = ir::ScalarOp;
  static constexpr unsigned kBits = 8 * sizeof(T);
  static constexpr auto kFits = [](T count) { return static_cast<std::uint64_t>(count) < kBits; };
  switch (op) {
    case Op::negate: return use([](T x, T) { return subtract<T>(0, x); });
    case Op::abs: return use([](T x, T) { return is_negative(x) ? subtract<T>(0, x) : x; });
    case Op::divide: return use([](T a, T b) { return divide(a, b); });
    case Op::remainder: return use([](T a, T b) { return subtract(a, multiply(divide(a, b), b)); });
    case Op::power: return use([](T a, T b) { return power(a, b); });
    case Op::bit_and: return use([](T a, T b) { return a & b; });
    case Op::bit_or: return use([](T a, T b) { return a | b; });
    case Op::bit_xor: return use([](T a, T b) { return a ^ b; });
    case Op::shift_left: return use([](T a, T b) { return kFits(b) ? a << b : 0; });
    case Op::shift_right:
      return use([](T a, T b) { return kFits(b) ? a >> b : a >> (kBits - 1) >> 1; });
    default: return;
  }
}

/// The same for doubles or any integers, and any op but select. A minimum or maximum with NaN is
/// NaN.
template <typename T, typename Use>
void with_function(ir::ScalarOp op, const Use& use) {
  using Op = ir::ScalarOp;
  switch (op) {
    case Op::cast: return use([](T x, T) { return x; });
    case Op::add: return use([](T a, T b) { return add(a, b); });
    case Op::subtract: return use([](T a, T b) { return subtract(a, b); });
    case Op::multiply: return use([](T a, T b) { return multiply(a, b); });
    case Op::minimum: return use([](T a, T b) { return b < a || std::isnan(b) ? b : a; });
    case Op::maximum: return use([](T a, T b) { return b > a || std::isnan(b) ? b : a; });
    case Op::equal: return use([](T a, T b) { return a == b; });
    case Op::less: return use([](T a, T b) { return a < b; });
    case Op::less_equal: return use([](T a, T b) { return a <= b; });
    default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    with_float_function(op, use);
  } else {
    with_integer_function<T>(op, use);
  }
}

template <typename T>
T combine(ir::Reduction reduction, T a, T b) {
  switch (reduction) {
    case ir::Reduction::sum: return add(a, b);
    case ir::Reduction::product: return multiply(a, b);
    case ir::Reduction::minimum: return b < a ? b : a;
    case ir::Reduction::maximum: break;
  }
  return b > a ? b : a;
}

/// The reduction of no elements of `dtype`, whose wide type is T.
template <typename T>
T identity(ir::Reduction reduction, DataType dtype) {
  if (reduction == ir::Reduction::sum) return 0;
  if (reduction == ir::Reduction::product) return 1;
  const bool largest = reduction == ir::Reduction::minimum;
  if constexpr (std::is_floating_point_v<T>) {
    return (largest ? 1 : -1) * std::numeric_limits<T>::infinity();
  } else {
    const size_t unused_bits = dtype == DataType::boolean ? 63 : 64 - 8 * size_of(dtype);
    return (largest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min()) >> unused_bits;
  }
}

}  // namespace treadle::eval
