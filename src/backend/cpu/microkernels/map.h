// Elementwise functions, applied to a matrix at a time.
#pragma once

#include <array>
#include <utility>

#include "backend/cpu/microkernels/inverse_math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

HWY_INLINE Vector as_number(hn::Mask<Floats> truth) { return hn::IfThenElseZero(truth, splat(1)); }

/// A minimum or maximum with NaN is NaN.
HWY_INLINE Vector extreme(hn::Mask<Floats> second_wins, Vector a, Vector b) {
  return hn::IfThenElse(hn::Or(second_wins, hn::IsNaN(b)), b, a);
}

template <ir::ScalarOp kOp>
HWY_INLINE Vector apply(Vector a, Vector b, Vector c) {
  using Op = ir::ScalarOp;
  if constexpr (kOp == Op::negate) return hn::Neg(a);
  if constexpr (kOp == Op::abs) return hn::Abs(a);
  if constexpr (kOp == Op::floor) return hn::Floor(a);
  if constexpr (kOp == Op::ceil) return hn::Ceil(a);
  if constexpr (kOp == Op::round) return round(a);
  if constexpr (kOp == Op::sqrt) return hn::Sqrt(a);
  if constexpr (kOp == Op::exp) return exp(a);
  if constexpr (kOp == Op::expm1) return expm1(a);
  if constexpr (kOp == Op::log) return log(a);
  if constexpr (kOp == Op::log1p) return log1p(a);
  if constexpr (kOp == Op::power) return power(a, b);
  if constexpr (kOp == Op::asin) return asin(a);
  if constexpr (kOp == Op::acos) return acos(a);
  if constexpr (kOp == Op::atan) return atan(a);
  if constexpr (kOp == Op::erf) return erf(a);
  if constexpr (kOp == Op::sigmoid) return sigmoid(a);
  if constexpr (kOp == Op::tanh) return tanh(a);
  if constexpr (kOp == Op::sin) return sine<0>(a);
  if constexpr (kOp == Op::cos) return sine<1>(a);
  if constexpr (kOp == Op::add) return hn::Add(a, b);
  if constexpr (kOp == Op::subtract) return hn::Sub(a, b);
  if constexpr (kOp == Op::multiply) return hn::Mul(a, b);
  if constexpr (kOp == Op::divide) return hn::Div(a, b);
  if constexpr (kOp == Op::minimum) return extreme(hn::Lt(b, a), a, b);
  if constexpr (kOp == Op::maximum) return extreme(hn::Gt(b, a), a, b);
  if constexpr (kOp == Op::equal) return as_number(hn::Eq(a, b));
  if constexpr (kOp == Op::less) return as_number(hn::Lt(a, b));
  if constexpr (kOp == Op::less_equal) return as_number(hn::Le(a, b));
  if constexpr (kOp == Op::select) return hn::IfThenElse(hn::Eq(a, splat(0)), c, b);
  return a;
}

template <Idiom kIdiom>
HWY_INLINE Vector apply_idiom(Vector a, Vector b, Vector c) {
  if constexpr (kIdiom == Idiom::hard_swish) {
    return hn::Mul(a, clamp(hn::MulAdd(a, splat(1.0F / 6), splat(0.5F)), splat(0), splat(1)));
  }
  if constexpr (kIdiom == Idiom::leaky) {
    return hn::IfThenElse(hn::Lt(a, splat(0)), hn::Mul(a, b), a);
  }
  if constexpr (kIdiom == Idiom::gelu) return gelu(a);
  if constexpr (kIdiom == Idiom::twice_gelu) return hn::Mul(gelu(a), splat(2));
  if constexpr (kIdiom == Idiom::sigmoid_gate)
    return hn::Div(b, hn::Add(splat(1), exp_beside_one(hn::Neg(a))));
  if constexpr (kIdiom == Idiom::clamp) return clamp(a, b, c);
  if constexpr (kIdiom == Idiom::multiply_add) return hn::MulAdd(a, b, c);
  if constexpr (kIdiom == Idiom::subtract_multiply) return hn::Mul(hn::Sub(a, b), c);
  if constexpr (kIdiom == Idiom::round_add) return hn::Add(round(a), b);
  return hn::Mul(a, a);
}

/// Arguments that the function does not use must still be readable; their loads are optimised out.
template <Vector (*kFunction)(Vector, Vector, Vector)>
HWY_FLATTEN TREADLE_INTERLEAVED void map_matrix(const Map& shared) {
  constexpr int kChains = kLanes > 1 ? kRepeats / kMaxLanes : 1;
  const Map map = shared;  // No store aliases a local, so it stays in registers.
  const auto compute = [&](int64_t row, int64_t column, int64_t vector, auto lanes) {
    const auto load = [&](const MapArgument& x) {
      return lanes.load(x.data + row * x.stride + (column & x.column_mask) + vector * kLanes);
    };
    return kFunction(load(map.arguments[0]), load(map.arguments[1]), load(map.arguments[2]));
  };
  const int64_t wide = map.columns - map.columns % (kChains * kLanes);
  for (int64_t row = 0; wide > 0 && row < map.rows; ++row) {
    float* output = map.output + row * map.output_stride;
    for (int64_t column = 0; column < wide; column += kChains * kLanes) {
      std::array<Vector, kChains> results;
      TREADLE_UNROLLED
      for (int chain = 0; chain < kChains; ++chain) {
        results[chain] = compute(row, column, chain, AllLanes{});
      }
      TREADLE_UNROLLED
      for (int chain = 0; chain < kChains; ++chain) {
        AllLanes::store(results[chain], output + column + chain * kLanes);
      }
    }
  }
  // The few columns that are left are quickest done from top to bottom.
  for_each_vector(map.columns - wide, [&](int64_t at, auto lanes) {
    for (int64_t row = 0; row < map.rows; ++row) {
      lanes.store(compute(row, wide + at, 0, lanes),
                  map.output + row * map.output_stride + wide + at);
    }
  });
}

template <ir::ScalarOp... kOps>
MapKernel find_among(ir::ScalarOp op) {
  MapKernel kernel = nullptr;
  ((kernel = op == kOps ? map_matrix<apply<kOps>> : kernel), ...);
  return kernel;
}

inline MapKernel find_map(ir::ScalarOp op) {
  using Op = ir::ScalarOp;
  return find_among<Op::negate, Op::abs, Op::floor, Op::ceil, Op::round, Op::sqrt, Op::exp,
                    Op::expm1, Op::log, Op::log1p, Op::power, Op::asin, Op::acos, Op::atan, Op::erf,
                    Op::sigmoid, Op::tanh, Op::sin, Op::cos, Op::add, Op::subtract, Op::multiply,
                    Op::divide, Op::minimum, Op::maximum, Op::equal, Op::less, Op::less_equal,
                    Op::select>(op);
}

inline MapKernel find_idiom_kernel(Idiom idiom) {
  constexpr size_t kCount = static_cast<size_t>(Idiom::square) + 1;
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const std::array<MapKernel, kCount> kernels = {
        map_matrix<apply_idiom<static_cast<Idiom>(kIndex)>>...};
    return kernels.at(static_cast<size_t>(idiom));
  }
  (std::make_index_sequence<kCount>());
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
