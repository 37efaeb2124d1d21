// Products of float64, which few models have. So a strip of the rhs is packed only as it is needed.
#pragma once

#include <algorithm>
#include <array>

#include "backend/cpu/microkernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

inline constexpr int kStripRows = 6;
inline constexpr int64_t kStripColumns = 2 * kWideLanes;
inline constexpr int64_t kStripDepth = 128;

using StripRow = std::array<double, kStripColumns>;

/// Adds the product of some rows and a strip to the `columns` sums of each at `output`. Beyond the
/// last row, that one is computed again.
HWY_INLINE void add_strip(const DoubleGemm& gemm, const double* lhs, int64_t rows,
                          std::span<const StripRow> strip, double* output, int64_t columns) {
  const Doubles doubles;
  std::array<const double*, kStripRows> starts;
  std::array<std::array<WideVector, 2>, kStripRows> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kStripRows; ++row) {
    starts[row] = lhs + std::min<int64_t>(row, rows - 1) * gemm.k_size;
    sums[row].fill(splat_wide(0));
  }
  for (size_t k = 0; k < strip.size(); ++k) {
    const WideVector left = hn::LoadU(doubles, strip[k].data());
    const WideVector right = hn::LoadU(doubles, strip[k].data() + kWideLanes);
    TREADLE_UNROLLED
    for (int row = 0; row < kStripRows; ++row) {
      const WideVector x = splat_wide(starts[row][k]);
      sums[row] = {hn::MulAdd(x, left, sums[row][0]), hn::MulAdd(x, right, sums[row][1])};
    }
  }
  TREADLE_UNROLLED
  for (int row = 0; row < kStripRows; ++row) {
    StripRow own;
    hn::StoreU(sums[row][0], doubles, own.data());
    hn::StoreU(sums[row][1], doubles, own.data() + kWideLanes);
    if (row >= rows) break;
    for (int64_t at = 0; at < columns; ++at) output[row * gemm.columns + at] += own[at];
  }
}

HWY_FLATTEN inline void multiply_doubles(const DoubleGemm& shared) {
  const DoubleGemm gemm = shared;
  std::fill_n(gemm.output, gemm.rows * gemm.columns, 0.0);
  std::array<StripRow, kStripDepth> strip = {};
  for (int64_t k = 0; k < gemm.k_size; k += kStripDepth) {
    const int64_t depth = std::min(kStripDepth, gemm.k_size - k);
    for (int64_t column = 0; column < gemm.columns; column += kStripColumns) {
      const int64_t columns = std::min(kStripColumns, gemm.columns - column);
      for (int64_t at = 0; at < depth; ++at) {
        std::copy_n(gemm.rhs + (k + at) * gemm.columns + column, columns, strip[at].data());
      }
      for (int64_t row = 0; row < gemm.rows; row += kStripRows) {
        add_strip(gemm, gemm.lhs + row * gemm.k_size + k, gemm.rows - row,
                  std::span(strip).first(depth), gemm.output + row * gemm.columns + column,
                  columns);
      }
    }
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
