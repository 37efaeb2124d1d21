// The matrix kernel in half precision, whose vectors hold twice as many numbers. As assembly, its
// multiply-add needs no compiler flag.
#pragma once

#include <cmath>

#include "backend/cpu/microkernels/gemm.h"
#include "backend/cpu/microkernels/half_kernels.h"

#if HWY_ARCH_ARM_A64

#ifdef __ARM_FEATURE_FP16_VECTOR_ARITHMETIC
#define TREADLE_HALF_FMLA "fmla"
#else
#define TREADLE_HALF_FMLA ".arch armv8.2-a+fp16\n\tfmla"
#endif

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// For add_by_lane, whose elements are pairs of halves.
struct HalfArithmetic {
  using Pair = std::uint32_t;
  using Register = Vector;  ///< Only for its bits.

  template <int kLane>
  static HWY_INLINE void add_by_lane(Register& sums, Register lhs, Register rhs) {
    float32x4_t total = sums.raw;  // GCC would store an operand that is an element of an array.
    asm volatile(TREADLE_HALF_FMLA " %0.8h, %1.8h, %2.h[%3]"
                 : "+w"(total)
                 : "w"(rhs.raw), "x"(lhs.raw), "i"(kLane));
    sums.raw = total;
  }

  /// Given the intrinsics, GCC would widen all of a tile at once, and spill.
  static HWY_INLINE std::array<Vector, 2> plus_widened(Vector low, Vector high, Register halves) {
    Vector first;
    asm("fcvtl %[first].4s, %[halves].4h\n\t"
        "fcvtl2 %[halves].4s, %[halves].8h\n\t"
        "fadd %[low].4s, %[low].4s, %[first].4s\n\t"
        "fadd %[high].4s, %[high].4s, %[halves].4s"
        : [low] "+w"(low.raw), [high] "+w"(high.raw), [halves] "+w"(halves.raw),
          [first] "=&w"(first.raw));
    return {low, high};
  }
};

inline constexpr int kHalfPanelVectors = HalfKernels::kPanelWidth / kLanes;

template <int kRows>
using WidenedTile = Tile<Vector, kRows, kHalfPanelVectors>;

inline void round_rows_to_halves(const HalfRows& shared) {
  const HalfRows rows = shared;  // No store can alias a local.
  std::uint16_t* row_end = rows.halves;
  for (const int64_t row_offset : rows.row_offsets) {
    std::uint16_t* target = row_end;
    row_end += rows.k_size;
    vst1q_u16(row_end - HalfKernels::kSteps, vdupq_n_u16(0));
    for (const auto [offset, length] : rows.k_spans) {
      const float* source = rows.floats + row_offset + offset;
      int64_t at = 0;
      for (; at + 2 * kLanes <= length; at += 2 * kLanes) {
        const float16x4_t low = vcvt_f16_f32(vld1q_f32(source + at));
        const float16x8_t all = vcvt_high_f16_f32(low, vld1q_f32(source + at + kLanes));
        vst1q_u16(target + at, vreinterpretq_u16_f16(all));
      }
      for (; at < length; ++at) {
        target[at] =
            vget_lane_u16(vreinterpret_u16_f16(vcvt_f16_f32(vld1q_dup_f32(source + at))), 0);
      }
      target += length;
    }
  }
}

/// Adds the steps of K from one pair to another, which are at most kMaxTerms.
template <int kRows>
HWY_INLINE void add_half_sums(WidenedTile<kRows>& sums,
                              const std::array<const HalfArithmetic::Pair*, kRows>& rows,
                              int64_t index, int64_t end, const HalfArithmetic::Pair* panel) {
  constexpr int kVectors = kHalfPanelVectors / 2;
  constexpr int kSteps = HalfKernels::kSteps;
  Tile<Vector, kRows, kVectors> parts;
  TREADLE_UNROLLED
  for (int at = 0; at < kVectors * kRows; ++at) parts[at / kRows][at % kRows] = splat(0);
  do {
    add_by_lane<HalfArithmetic, kSteps>(parts, rows, index, panel);
    panel += kSteps * kVectors * kLanes;
    index += kSteps / 2;
  } while (index != end);
  TREADLE_UNROLLED
  for (int at = 0; at < kVectors * kRows; ++at) {
    Vector& low = sums[at / kRows * 2][at % kRows];
    Vector& high = sums[at / kRows * 2 + 1][at % kRows];
    const auto totals = HalfArithmetic::plus_widened(low, high, parts[at / kRows][at % kRows]);
    low = totals[0];
    high = totals[1];
  }
}

template <int kRows>
HWY_INLINE void store_widened(const WidenedTile<kRows>& sums, const HalfPanelGemm& gemm,
                              int64_t first_row) {
  const FloatDestination to = gemm.destination;
  TREADLE_UNROLLED
  for (int vector = 0; vector < kHalfPanelVectors; ++vector) {
    const int64_t column = vector * kLanes;
    if (column + kLanes <= gemm.columns) {
      finish_column<kRows>(sums[vector], kRows, to.finish, first_row, column, AllLanes{}, to.output,
                           to.stride);
    } else if (column < gemm.columns) {
      finish_column<kRows>(sums[vector], kRows, to.finish, first_row, column,
                           FirstLanes{gemm.columns - column}, to.output, to.stride);
    }
  }
}

HWY_NOINLINE inline void multiply_row_in_floats(const HalfPanelGemm& gemm, int64_t row) {
  WidenedTile<1> sums;
  sums.fill({splat(0)});
  const std::uint16_t* weights = gemm.panel;
  for (const auto [offset, length] : gemm.lhs.k_spans) {
    for (const float x : std::span(gemm.lhs.floats + gemm.lhs.row_offsets[row] + offset, length)) {
      for (std::array<Vector, 1>& sum : sums) {
        const Vector rhs(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(weights))));
        sum[0] = hn::MulAdd(splat(x), rhs, sum[0]);
        weights += kLanes;
      }
    }
  }
  store_widened<1>(sums, gemm, row);
}

/// Stores nothing, and returns false, unless all its sums are finite.
template <int kRows>
HWY_NOINLINE bool multiply_half_tile(const HalfPanelGemm& gemm, int64_t first_row) {
  using Pair = HalfArithmetic::Pair;
  constexpr int64_t kMaxPairs = HalfKernels::kMaxTerms / 2;
  const int64_t pairs = gemm.lhs.k_size / 2;
  std::array<const Pair*, kRows> rows;
  WidenedTile<kRows> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    rows[row] = reinterpret_cast<const Pair*>(gemm.lhs.halves) + (first_row + row) * pairs;
    TREADLE_UNROLLED
    for (int vector = 0; vector < kHalfPanelVectors; ++vector) sums[vector][row] = splat(0);
  }
  const auto* panel = reinterpret_cast<const Pair*>(gemm.panel);
  for (int64_t index = 0; index < pairs; index += kMaxPairs) {
    add_half_sums<kRows>(sums, rows, index, std::min(index + kMaxPairs, pairs),
                         panel + index * HalfKernels::kPanelWidth);
  }
  // Sums of halves are too small for their total to overflow.
  Vector total = splat(0);
  TREADLE_UNROLLED
  for (int at = 0; at < kHalfPanelVectors * kRows; ++at) {
    total = hn::Add(total, sums[at / kRows][at % kRows]);
  }
  if (!std::isfinite(vaddvq_f32(total.raw))) return false;
  store_widened<kRows>(sums, gemm, first_row);
  return true;
}

/// Only the rows that overflow are computed in floats, so no result depends on its tile.
inline void multiply_halves(const HalfPanelGemm& gemm) {
  constexpr int kRows = HalfKernels::kTileRows;
  const int64_t rows = std::ssize(gemm.lhs.row_offsets);
  for (int64_t first = 0; first < rows; first += kRows) {
    if (first + kRows <= rows && multiply_half_tile<kRows>(gemm, first)) continue;
    for (int64_t row = first; row < std::min(first + kRows, rows); ++row) {
      if (!multiply_half_tile<1>(gemm, row)) multiply_row_in_floats(gemm, row);
    }
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
