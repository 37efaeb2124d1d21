// Functions of vectors. Each is within a few ulp, and right at infinity and NaN.
#pragma once

#include <array>
#include <cmath>
#include <numbers>

#include "backend/cpu/microkernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

// A function such as exp is one long chain of dependent instructions, and a processor looks too few
// ahead to overlap enough of them. On x86, GCC interleaves several chains only when asked to.
#if HWY_COMPILER_GCC_ACTUAL
#define TREADLE_INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#else
#define TREADLE_INTERLEAVED
#endif

/// The highest power's coefficient comes first.
template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& coefficients) {
  Vector sum = splat(coefficients[0]);
  TREADLE_UNROLLED
  for (size_t index = 1; index < kCount; ++index) {
    sum = hn::MulAdd(sum, x, splat(coefficients[index]));
  }
  return sum;
}

/// Adding this rounds a small float to a whole number, which then lies in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

/// To the nearest whole number, ties to even. From 2^23 on, every float is whole.
HWY_INLINE Vector round(Vector x) {
  if constexpr (kLanes > 1) return hn::Round(x);
  const Vector limit = splat(0x1p23F);
  const Vector size = hn::Abs(x);
  const Vector rounded = hn::Sub(hn::Add(size, limit), limit);
  return hn::IfThenElse(hn::Lt(size, limit), hn::CopySignToAbs(rounded, x), x);
}

/// x * 2^n, for a whole n of at most 250 in size.
HWY_INLINE Vector times_power_of_two(Vector x, Vector n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Vector{_mm512_maskz_scalef_ps(0xffff, x.raw, n.raw)};
#else
  // In two steps, since 2^n may be out of range where the product is not.
  const hn::RebindToUnsigned<Floats> words;
  const Vector biased_rounder = splat(kRounder + 127);
  const Vector first = hn::MulAdd(n, splat(0.5F), biased_rounder);
  const Vector second = hn::Add(hn::Sub(n, hn::Sub(first, biased_rounder)), biased_rounder);
  const auto power = [&](Vector exponent) {
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(words, exponent)));
  };
  return hn::Mul(hn::Mul(x, power(first)), power(second));
#endif
}

/// exp(r), where x = n ln 2 + r. The polynomial is a minimax fit for |r| <= ln 2 / 2.
HWY_INLINE Vector exp_of_remainder(Vector x, Vector n) {
  constexpr std::array kSeries = {8.28929059e-3F, 4.18978221e-2F, 1.66676521e-1F,
                                  4.99991506e-1F, 9.99999701e-1F, 1.0F};
  constexpr float kLn2High = 0.693359375F;  // So few bits that its product with n is exact.
  constexpr float kLn2Low = -2.12194440e-4F;
  const Vector r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  return polynomial(r, kSeries);
}

HWY_INLINE Vector exp_in_range(Vector x) {
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const Vector n = hn::Sub(rounded, splat(kRounder));
  return times_power_of_two(exp_of_remainder(x, n), n);
}

/// exp(x) for x <= 0, as a softmax needs it. What would be denormal is 0.
HWY_INLINE Vector exp_as_weight(Vector x) {
  const Vector biased_rounder = splat(kRounder + 127);
  const Vector biased = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), biased_rounder);
  const auto exponent = hn::BitCast(hn::RebindToUnsigned<Floats>(), biased);
  const Vector power = hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent));
  const Vector result = hn::Mul(exp_of_remainder(x, hn::Sub(biased, biased_rounder)), power);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87)), result);
}

/// Beyond these bounds the result is 0 or infinite.
HWY_INLINE Vector exp(Vector x) { return exp_in_range(clamp(x, splat(-104), splat(89))); }

/// For a sum with 1, in which exp(-32) is already lost. To go on down to a denormal would be slow.
HWY_INLINE Vector exp_beside_one(Vector x) { return exp_in_range(clamp(x, splat(-32), splat(89))); }

/// Near zero, where the form with exp cancels, this is Taylor's series.
HWY_INLINE Vector expm1(Vector x) {
  constexpr std::array kSeries = {1.F / 39916800, 1.F / 3628800, 1.F / 362880, 1.F / 40320,
                                  1.F / 5040,     1.F / 720,     1.F / 120,    1.F / 24,
                                  1.F / 6,        1.F / 2,       1.F};
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(1)), hn::Mul(x, polynomial(x, kSeries)),
                        hn::Sub(exp_beside_one(x), splat(1)));
}

HWY_INLINE Vector sigmoid(Vector x) {
  return hn::Div(splat(1), hn::Add(splat(1), exp_beside_one(hn::Neg(x))));
}

/// Near zero, where the form with exp cancels, this is Cephes's polynomial.
HWY_INLINE Vector tanh(Vector x) {
  constexpr std::array kSeries = {-5.70498872745e-3F, 2.06390887954e-2F,  -5.37397155531e-2F,
                                  1.33314422036e-1F,  -3.33332819422e-1F, 1.0F};
  const Vector size = hn::Abs(x);
  const Vector near = hn::Mul(size, polynomial(hn::Mul(x, x), kSeries));
  const Vector growth = exp(hn::Add(size, size));
  const Vector far = hn::Sub(splat(1), hn::Div(splat(2), hn::Add(growth, splat(1))));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.625F)), near, far), x);
}

/// Norbert Juffa's polynomials. Away from zero the result is 1 - exp(...), whose small term is
/// accurate on its own: GELU adds 1 to the negative side, and leaves only that.
HWY_INLINE Vector erf(Vector x) {
  constexpr std::array kNear = {-5.96761703e-4F, 4.99119423e-3F,  -2.67681349e-2F,
                                1.12819925e-1F,  -3.76125336e-1F, 1.28379166e-1F};
  constexpr std::array kFar = {-1.72853470e-5F, 3.83197126e-4F,  -3.88396438e-3F, 2.42546219e-2F,
                               -1.06777877e-1F, -6.34846687e-1F, -1.28717512e-1F};
  const Vector size = hn::Abs(x);
  const Vector near = hn::MulAdd(polynomial(hn::Mul(x, x), kNear), size, size);
  const Vector exponent = hn::MulSub(polynomial(size, kFar), size, size);
  const Vector far = hn::Sub(splat(1), exp_beside_one(exponent));
  return hn::CopySign(hn::IfThenElse(hn::Gt(size, splat(0.927734375F)), far, near), x);
}

/// max(x, 0), less the size of x times the normal distribution's tail beyond it. The polynomial is
/// that tail's logarithm, fitted for the least error in the result: 1.5e-8.
HWY_INLINE Vector gelu(Vector x) {
  constexpr std::array kSeries = {-1.577668612e-6F, 2.285379006e-5F,  -1.090289315e-4F,
                                  -1.403144432e-4F, 4.950945800e-3F,  -3.642236669e-2F,
                                  -3.182883947e-1F, -7.978865264e-1F, -6.931471524e-1F};
  const Vector size = hn::Min(hn::Abs(x), splat(9));  // Beyond this the tail counts for nothing.
  const Vector positive = hn::IfThenZeroElse(hn::Lt(x, splat(0)), x);
  return hn::NegMulAdd(size, exp_in_range(polynomial(size, kSeries)), positive);
}

/// sin(x + quarters * pi / 2), by the multiple of pi / 2 that is nearest to x, and Cephes's
/// polynomials for the rest. Three floats hold pi / 2 well enough for angles up to a million.
template <int kQuarters>
HWY_INLINE Vector shifted_sine(Vector x) {
  constexpr std::array kSine = {-1.9515295891e-4F, 8.3321608736e-3F, -1.6666654611e-1F};
  constexpr std::array kCosine = {2.443315711809948e-5F, -1.388731625493765e-3F,
                                  4.166664568298827e-2F, -0.5F, 1.0F};
  constexpr std::array kHalfPi = {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
  const Vector rounded = hn::MulAdd(x, splat(2 * std::numbers::inv_pi_v<float>), splat(kRounder));
  const Vector n = hn::Sub(rounded, splat(kRounder));
  Vector r = x;
  for (const float part : kHalfPi) r = hn::NegMulAdd(n, splat(part), r);
  const Vector square = hn::Mul(r, r);
  const Vector sine = hn::MulAdd(hn::Mul(polynomial(square, kSine), square), r, r);

  const hn::RebindToUnsigned<Floats> words;
  const auto quarter = hn::Add(hn::BitCast(words, rounded), hn::Set(words, kQuarters));
  const auto is_odd = hn::RebindMask(kFloats, hn::TestBit(quarter, hn::Set(words, 1)));
  const Vector sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::ShiftRight<1>(quarter)));
  return hn::Xor(hn::IfThenElse(is_odd, polynomial(square, kCosine), sine), sign);
}

/// For the rare arguments that a vector form does not cover.
HWY_NOINLINE inline Vector in_each_lane(float (*function)(float, float), Vector a, Vector b) {
  std::array<float, kLanes> first = {};
  std::array<float, kLanes> second = {};
  AllLanes::store(a, first.data());
  AllLanes::store(b, second.data());
  std::ranges::transform(first, second, first.begin(), function);
  return AllLanes::load(first.data());
}

template <int kQuarters>
HWY_INLINE Vector sine_of_each_lane(Vector x) {
  return in_each_lane([](float a, float) { return kQuarters == 0 ? std::sin(a) : std::cos(a); }, x,
                      x);
}

/// The reduction needs fused multiply-adds. A lane's result does not depend on its neighbours.
template <int kQuarters>
HWY_INLINE Vector sine(Vector x) {
  constexpr float kMaxReducedAngle = 1e6F;
  if constexpr (HWY_NATIVE_FMA == 0) return sine_of_each_lane<kQuarters>(x);
  const auto is_reducible = hn::Le(hn::Abs(x), splat(kMaxReducedAngle));
  const Vector result = shifted_sine<kQuarters>(x);
  if (HWY_LIKELY(hn::AllTrue(kFloats, is_reducible))) return result;
  return hn::IfThenElse(is_reducible, result, sine_of_each_lane<kQuarters>(x));
}

/// An ir::Reduction on vectors. A minimum or maximum passes over NaN in `x`.
template <ir::Reduction kReduction>
struct Reducer {
  static constexpr float kIdentity = [] {
    if (kReduction == ir::Reduction::sum) return 0.0F;
    if (kReduction == ir::Reduction::product) return 1.0F;
    return kReduction == ir::Reduction::minimum ? kInfinity : -kInfinity;
  }();

  static HWY_INLINE Vector identity() { return splat(kIdentity); }

  static HWY_INLINE Vector combine(Vector total, Vector x) {
    if constexpr (kReduction == ir::Reduction::sum) return hn::Add(total, x);
    if constexpr (kReduction == ir::Reduction::product) return hn::Mul(total, x);
    return kReduction == ir::Reduction::minimum ? hn::Min(x, total) : hn::Max(x, total);
  }

  /// The reduction of the lanes, in each of them.
  static HWY_INLINE Vector of_lanes(Vector x) {
    if constexpr (kReduction == ir::Reduction::sum) return hn::SumOfLanes(kFloats, x);
    if constexpr (kReduction == ir::Reduction::minimum) return hn::MinOfLanes(kFloats, x);
    if constexpr (kReduction == ir::Reduction::maximum) return hn::MaxOfLanes(kFloats, x);
    std::array<float, kLanes> lanes = {};
    AllLanes::store(x, lanes.data());
    float product = 1;
    for (const float lane : lanes) product *= lane;
    return splat(product);
  }
};

using Sum = Reducer<ir::Reduction::sum>;
using Maximum = Reducer<ir::Reduction::maximum>;

/// Calls `visitor` with the Reducer for `reduction`.
template <typename Visitor>
HWY_INLINE auto visit_reducer(ir::Reduction reduction, const Visitor& visitor) {
  switch (reduction) {
    case ir::Reduction::sum: return visitor(Sum{});
    case ir::Reduction::product: return visitor(Reducer<ir::Reduction::product>{});
    case ir::Reduction::minimum: return visitor(Reducer<ir::Reduction::minimum>{});
    case ir::Reduction::maximum: break;
  }
  return visitor(Maximum{});
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
