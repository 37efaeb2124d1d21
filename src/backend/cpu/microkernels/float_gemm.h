// The matrix kernel for floats, and its relatives for an lhs of one row or an rhs of few columns.
#pragma once

#include "backend/cpu/microkernels/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

struct FloatArithmetic {
  using Gemm = PanelGemm;
  using Element = float;
  using Register = Vector;
  static constexpr int kSpareRegisters = 0;
  static constexpr bool kIsOneInstruction = true;
  static constexpr bool kIsByLane = HWY_ARCH_ARM_A64;
  static constexpr bool kIsByPairs = false;

  static HWY_INLINE Vector start(const Gemm& /*gemm*/, int /*vector*/) { return splat(0); }
  static HWY_INLINE Vector broadcast(float number) { return splat(number); }
  static HWY_INLINE Vector load(const float* source) { return AllLanes::load(source); }
  static HWY_INLINE Vector multiply_add(Vector sums, Vector lhs, Vector rhs) {
    return hn::MulAdd(lhs, rhs, sums);
  }

#if HWY_ARCH_ARM_A64
  template <int kLane>
  static HWY_INLINE void add_by_lane(Vector& sums, Vector lhs, Vector rhs) {
    asm volatile("fmla %0.4s, %1.4s, %2.s[%3]"
                 : "+w"(sums.raw)
                 : "w"(rhs.raw), "w"(lhs.raw), "i"(kLane));
  }
#endif

  template <int kRows, int kVectors>
  static HWY_INLINE void store(const Tile<Vector, kRows, kVectors>& sums, const Gemm& gemm,
                               int64_t first_row) {
    const auto [output, stride, finish] = gemm.destination;
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      const int64_t column = vector * kLanes;
      if (vector + 1 < kVectors || gemm.columns % kLanes == 0) {
        finish_column<kRows>(sums[vector], kRows, finish, first_row, column, AllLanes{}, output,
                             stride);
      } else {
        finish_column<kRows>(sums[vector], kRows, finish, first_row, column,
                             FirstLanes{gemm.columns - column}, output, stride);
      }
    }
  }
};

/// The panels are a few plain streams, which the processor prefetches best by itself.
HWY_FLATTEN inline void multiply_row(const PanelGemm& gemm, int64_t panel_stride) {
  Tile<Vector, 1, kRowVectors> sums;
  TREADLE_UNROLLED
  for (int vector = 0; vector < kRowVectors; ++vector) sums[vector][0] = splat(0);
  const float* row = gemm.lhs + gemm.row_offsets[0];
  const float* panel_row = gemm.panel;
  for (const auto [offset, length] : gemm.k_spans) {
    for (int64_t index = offset; index != offset + length; ++index) {
      const Vector lhs = splat(row[index]);
      TREADLE_UNROLLED
      for (int vector = 0; vector < kRowVectors; ++vector) {
        const float* panel = panel_row + vector / kMaxPanelVectors * panel_stride;
        const Vector rhs = AllLanes::load(panel + vector % kMaxPanelVectors * kLanes);
        sums[vector][0] = hn::MulAdd(lhs, rhs, sums[vector][0]);
      }
      panel_row += kMaxPanelVectors * kLanes;
    }
  }
  FloatArithmetic::store<1, kRowVectors>(sums, gemm, 0);
}

template <int kRows>
HWY_INLINE void multiply_rows_by_column(const PanelGemm& gemm, int64_t first_row) {
  std::array<const float*, kRows> rows;
  std::array<Vector, kRows> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    rows[row] = gemm.lhs + gemm.row_offsets[first_row + row];
    sums[row] = splat(0);
  }
  const float* column = gemm.panel;
  for (const KSpan& k_span : gemm.k_spans) {
    for_each_vector(k_span.length, [&](int64_t at, auto lanes) {
      const Vector rhs = lanes.load(column + at);
      TREADLE_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        sums[row] = hn::MulAdd(lanes.load(rows[row] + k_span.offset + at), rhs, sums[row]);
      }
    });
    column += k_span.length;
  }
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) sums[row] = hn::SumOfLanes(kFloats, sums[row]);
  const auto& [output, stride, finish] = gemm.destination;
  finish_column<kRows>(sums, kRows, finish, first_row, 0, OneLane{}, output, stride);
}

HWY_FLATTEN inline void multiply_column(const PanelGemm& gemm) {
  constexpr int kRows = max_tile_rows<FloatArithmetic>(1);
  const int64_t rows = std::ssize(gemm.row_offsets);
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) multiply_rows_by_column<kRows>(gemm, row);
  for (; row < rows; ++row) multiply_rows_by_column<1>(gemm, row);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
