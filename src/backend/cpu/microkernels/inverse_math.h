// The inverses of math.h's functions, and powers. All are right at infinity and NaN.
#pragma once

#include <bit>

#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Cephes's polynomial, after a reduction to within tan(pi / 8).
HWY_INLINE Vector atan(Vector x) {
  constexpr std::array kSeries = {8.05374449538e-2F, -1.38776856032e-1F, 1.99777106478e-1F,
                                  -3.33329491539e-1F};
  constexpr float kQuarterPi = std::numbers::pi_v<float> / 4;
  const Vector size = hn::Abs(x);
  const auto is_small = hn::Le(size, splat(std::numbers::sqrt2_v<float> - 1));
  const auto is_large = hn::Gt(size, splat(std::numbers::sqrt2_v<float> + 1));
  const auto by_size = [&](Vector small, Vector middle, Vector large) TREADLE_INLINED {
    return hn::IfThenElse(is_small, small, hn::IfThenElse(is_large, large, middle));
  };
  const Vector r = hn::Div(by_size(size, hn::Sub(size, splat(1)), splat(-1)),
                           by_size(splat(1), hn::Add(size, splat(1)), size));
  const Vector square = hn::Mul(r, r);
  const Vector rest = hn::MulAdd(hn::Mul(polynomial(square, kSeries), square), r, r);
  return hn::CopySign(hn::Add(by_size(splat(0), splat(kQuarterPi), splat(2 * kQuarterPi)), rest),
                      x);
}

/// Cephes's polynomial. Above 1/2, it gives half of the angle that is missing to pi / 2.
HWY_INLINE Vector reduced_asin(Vector size) {
  constexpr std::array kSeries = {4.2163199048e-2F, 2.4181311049e-2F, 4.5470025998e-2F,
                                  7.4953002686e-2F, 1.6666752422e-1F};
  const auto is_large = hn::Gt(size, splat(0.5F));
  const Vector square =
      hn::IfThenElse(is_large, hn::NegMulAdd(size, splat(0.5F), splat(0.5F)), hn::Mul(size, size));
  const Vector r = hn::IfThenElse(is_large, hn::Sqrt(square), size);
  return hn::MulAdd(hn::Mul(polynomial(square, kSeries), square), r, r);
}

HWY_INLINE Vector asin(Vector x) {
  const Vector angle = reduced_asin(hn::Abs(x));
  const Vector large = hn::NegMulAdd(angle, splat(2), splat(std::numbers::pi_v<float> / 2));
  return hn::CopySign(hn::IfThenElse(hn::Gt(hn::Abs(x), splat(0.5F)), large, angle), x);
}

HWY_INLINE Vector acos(Vector x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Vector angle = hn::CopySign(reduced_asin(hn::Abs(x)), x);
  const Vector large =
      hn::MulAdd(angle, splat(2), hn::IfThenElseZero(hn::Lt(x, splat(0)), splat(kPi)));
  return hn::IfThenElse(hn::Gt(hn::Abs(x), splat(0.5F)), large, hn::Sub(splat(kPi / 2), angle));
}

// Logarithms and powers are computed in double precision, and so are nearly always the float that
// is nearest. Models round them down to whole numbers, as T5 does for its buckets of positions.

/// n ln 2 + 2 atanh((m - 1) / (m + 1)), where x = m 2^n. It must be finite, normal and positive.
HWY_INLINE WideVector wide_log(WideVector x) {
  constexpr auto kLeastMantissa = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
  const hn::RebindToUnsigned<Doubles> words;
  const auto bits = hn::BitCast(words, x);
  const auto exponent = hn::ShiftRight<52>(hn::Add(bits, hn::Set(words, kOne - kLeastMantissa)));
  const WideVector m = hn::BitCast(
      Doubles(), hn::Add(hn::Sub(bits, hn::ShiftLeft<52>(exponent)), hn::Set(words, kOne)));
  const WideVector n = hn::Sub(hn::Or(hn::BitCast(Doubles(), exponent), splat_wide(0x1p52)),
                               splat_wide(0x1p52 + 1023));
  const WideVector s = hn::Div(hn::Sub(m, splat_wide(1)), hn::Add(m, splat_wide(1)));
  WideVector sum = splat_wide(2.0 / 17);
  TREADLE_UNROLLED
  for (int power = 15; power > 0; power -= 2) {
    sum = hn::MulAdd(sum, hn::Mul(s, s), splat_wide(2.0 / power));
  }
  return hn::MulAdd(n, splat_wide(std::numbers::ln2), hn::Mul(sum, s));
}

/// Taylor's series. Beyond 200 in size, the result is only good for becoming 0 or infinite.
HWY_INLINE WideVector wide_exp(WideVector x) {
  constexpr double kBiasedRounder = 0x1.8p52 + 1023;
  x = hn::Min(hn::Max(x, splat_wide(-200)), splat_wide(200));
  const WideVector rounded =
      hn::MulAdd(x, splat_wide(std::numbers::log2e), splat_wide(kBiasedRounder));
  const WideVector n = hn::Sub(rounded, splat_wide(kBiasedRounder));
  const WideVector r = hn::NegMulAdd(n, splat_wide(std::numbers::ln2), x);
  double coefficient = 1.0 / 39916800;
  WideVector sum = splat_wide(coefficient);
  TREADLE_UNROLLED
  for (int power = 11; power > 0; --power)
    sum = hn::MulAdd(sum, r, splat_wide(coefficient *= power));
  const auto power = hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Doubles>(), rounded));
  return hn::Mul(sum, hn::BitCast(Doubles(), power));
}

template <WideVector (*kFunction)(WideVector, WideVector)>
HWY_INLINE Vector in_doubles(Vector a, Vector b) {
  std::array<float, kLanes> first = {};
  std::array<float, kLanes> second = {};
  AllLanes::store(a, first.data());
  AllLanes::store(b, second.data());
  TREADLE_UNROLLED
  for (int64_t at = 0; at < kLanes; at += kWideLanes) {
    const WideVector result = kFunction(load_wide(&first[at]), load_wide(&second[at]));
    store_narrowed(result, &first[at]);
  }
  return AllLanes::load(first.data());
}

/// Of the sum, which is exact for log1p unless `x` is tiny.
HWY_INLINE WideVector wide_log_of_sum(WideVector x, WideVector y) {
  return wide_log(hn::Add(x, y));
}

HWY_INLINE WideVector wide_power(WideVector x, WideVector y) {
  return wide_exp(hn::Mul(y, wide_log(x)));
}

/// Corrects `result`, which is the logarithm of `x` where that is finite and positive.
HWY_INLINE Vector with_logarithms_limits(Vector x, Vector result) {
  result = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), result, x);
  result = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), result);
  return hn::IfThenElse(hn::Lt(x, splat(0)), splat(NAN), result);
}

HWY_INLINE Vector log(Vector x) {
  return with_logarithms_limits(x, in_doubles<wide_log_of_sum>(x, splat(0)));
}

HWY_INLINE Vector log1p(Vector x) {
  const Vector result = in_doubles<wide_log_of_sum>(x, splat(1));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0x1p-25F)), x,
                        with_logarithms_limits(hn::Add(x, splat(1)), result));
}

/// A lane's result does not depend on its neighbours.
HWY_INLINE Vector power(Vector x, Vector y) {
  const auto is_plain = hn::And(hn::Gt(x, splat(0)), hn::And(hn::IsFinite(x), hn::IsFinite(y)));
  const Vector result = in_doubles<wide_power>(x, y);
  if (HWY_LIKELY(hn::AllTrue(kFloats, is_plain))) return result;
  const auto exact = [](float a, float b) { return static_cast<float>(std::pow(double{a}, b)); };
  return hn::IfThenElse(is_plain, result, in_each_lane(exact, x, y));
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
