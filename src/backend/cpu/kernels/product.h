// The matrix kernel: a tile of sums in registers, fed by broadcasts from the left factor.
#pragma once

#include <algorithm>
#include <array>

#include "backend/cpu/kernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

inline constexpr int kMostPanelVectors = kRegisters / 8;

inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kLineFloats = kCacheLine / sizeof(float);

/// A panel comes from the second-level cache, whose latency is that of a few of its rows.
inline constexpr int64_t kRowsAhead = 8;

/// The sums leave registers for a row of the panel and a broadcast. More than eight rows would run
/// out of registers for their addresses.
constexpr int most_tile_rows(int vectors) {
  return std::min(8, (kRegisters - vectors - 1) / vectors);
}

/// Asks for memory a little at a time, so that the requests never queue up.
struct Prefetcher {
  const char* position;
  int64_t step;

  HWY_INLINE void advance() {
    __builtin_prefetch(position, 0, 2);
    position += step;
  }
};

template <int kRows, int kVectors>
using Tile = std::array<std::array<Vector, kRows>, kVectors>;

template <int kRows, int kVectors>
HWY_INLINE void add_outer_product(Tile<kRows, kVectors>& sums,
                                  const std::array<const float*, kRows>& rows, int64_t index,
                                  const float* panel_row) {
  std::array<Vector, kVectors> right;
  TREADLE_UNROLLED
  for (int vector = 0; vector < kVectors; ++vector) {
    right[vector] = AllLanes::load(panel_row + vector * kLanes);
    if (vector * kLanes % kLineFloats == 0) {
      __builtin_prefetch(panel_row + (kRowsAhead * kVectors + vector) * kLanes);
    }
  }
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    const Vector left = splat(rows[row][index]);
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector][row] = hn::MulAdd(left, right[vector], sums[vector][row]);
    }
  }
}

template <int kRows, int kVectors>
HWY_INLINE void store_tile(const Tile<kRows, kVectors>& sums, const PanelProduct& product,
                           int64_t first_row) {
  const Finish finish = product.finish;
  float* output = product.output;
  const int64_t stride = product.output_stride;
  TREADLE_UNROLLED
  for (int vector = 0; vector < kVectors; ++vector) {
    const int64_t column = vector * kLanes;
    if (vector + 1 < kVectors || product.columns % kLanes == 0) {
      finish_column<kRows>(sums[vector], kRows, finish, first_row, column, AllLanes{}, output,
                           stride);
    } else {
      finish_column<kRows>(sums[vector], kRows, finish, first_row, column,
                           FirstLanes{product.columns - column}, output, stride);
    }
  }
}

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const PanelProduct& product, int64_t first_row,
                                Prefetcher prefetcher) {
  std::array<const float*, kRows> rows;
  Tile<kRows, kVectors> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    rows[row] = product.left + product.row_offsets[first_row + row];
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) sums[vector][row] = splat(0);
  }
  const float* panel_row = product.panel;
  for (const auto [offset, length] : product.segments) {
    for (int64_t index = offset; index != offset + length; ++index) {
      add_outer_product<kRows, kVectors>(sums, rows, index, panel_row);
      panel_row += kVectors * kLanes;
      prefetcher.advance();
    }
  }
  store_tile<kRows, kVectors>(sums, product, first_row);
}

template <int kVectors, int kRows = most_tile_rows(kVectors)>
HWY_INLINE void multiply_rows(const PanelProduct& product, int64_t first_row, int64_t rows,
                              Prefetcher prefetcher) {
  if (rows == kRows) {
    multiply_tile<kRows, kVectors>(product, first_row, prefetcher);
  } else if constexpr (kRows > 1) {
    multiply_rows<kVectors, kRows - 1>(product, first_row, rows, prefetcher);
  }
}

template <int kVectors = kMostPanelVectors>
void multiply_panel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kLanes) return multiply_panel<kVectors - 1>(product);
  }
  constexpr int64_t kRows = most_tile_rows(kVectors);
  const int64_t rows = std::ssize(product.row_offsets);
  const int64_t tiles = ceil_divide(rows, kRows);
  const auto next_bytes = static_cast<int64_t>(product.upcoming.size_bytes());
  Prefetcher prefetcher{reinterpret_cast<const char*>(product.panel), 0};
  if (next_bytes > 0) {
    // In floats, whose division is far quicker.
    const float share = static_cast<float>(next_bytes) / static_cast<float>(tiles * product.depth);
    prefetcher = {reinterpret_cast<const char*>(product.upcoming.data()),
                  std::min(kCacheLine, static_cast<int64_t>(share) + 1)};
  }
  for (int64_t row = 0; row < rows;) {
    // The last two tiles share their rows evenly, since a very low one cannot hide its latencies.
    const int64_t left = rows - row;
    const int64_t count = left > kRows && left < 2 * kRows ? left / 2 : std::min(left, kRows);
    multiply_rows<kVectors>(product, row, count, prefetcher);
    prefetcher.position += prefetcher.step * product.depth;
    row += count;
  }
}

template <int kRows>
HWY_INLINE void multiply_rows_by_column(const PanelProduct& product, int64_t first_row) {
  std::array<const float*, kRows> rows;
  std::array<Vector, kRows> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    rows[row] = product.left + product.row_offsets[first_row + row];
    sums[row] = splat(0);
  }
  const float* column = product.panel;
  for (const Segment& segment : product.segments) {
    for_each_vector(segment.length, [&](int64_t at, auto lanes) {
      const Vector right = lanes.load(column + at);
      TREADLE_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        sums[row] = hn::MulAdd(lanes.load(rows[row] + segment.offset + at), right, sums[row]);
      }
    });
    column += segment.length;
  }
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) sums[row] = hn::SumOfLanes(kFloats, sums[row]);
  finish_column<kRows>(sums, kRows, product.finish, first_row, 0, OneLane{}, product.output,
                       product.output_stride);
}

HWY_FLATTEN inline void multiply_column(const PanelProduct& product) {
  constexpr int kRows = most_tile_rows(1);
  const int64_t rows = std::ssize(product.row_offsets);
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) multiply_rows_by_column<kRows>(product, row);
  for (; row < rows; ++row) multiply_rows_by_column<1>(product, row);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
