// The matrix kernel: a tile of sums in registers, fed by broadcasts from the lhs.
//
// An Arithmetic gives it the type of its elements, their multiply-add, what the sums start from,
// and where they go.
#pragma once

#include <algorithm>
#include <array>

#include "backend/cpu/microkernels/neon/by_lane.h"
#include "backend/cpu/microkernels/neon/by_pairs.h"
#include "backend/cpu/microkernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

inline constexpr int kMaxPanelVectors = kRegisters / 8;

inline constexpr int64_t kCacheLine = 64;
inline constexpr int64_t kLineFloats = kCacheLine / sizeof(float);

/// A panel comes from the second-level cache, whose latency is that of a few of its rows.
inline constexpr int64_t kRowsAhead = 8;

/// The sums leave registers for a row of the panel and a broadcast. More than eight rows would run
/// out of registers for their addresses.
template <typename Arithmetic>
constexpr int max_tile_rows(int vectors) {
  // By lane, each row has a register for its lhs, and the panel has two.
  const int by_lane = std::min(8, (kRegisters - 2) / (vectors + 1));
  if (Arithmetic::kIsByLane) return Arithmetic::kIsByPairs ? by_lane / 2 * 2 : by_lane;
  return std::min(8, (kRegisters - Arithmetic::kSpareRegisters - vectors - 1) / vectors);
}

/// Prefetches a little at a time, so that the requests never queue up.
struct Prefetcher {
  const char* position;
  int64_t step;

  HWY_INLINE void advance(int64_t steps = 1) {
    __builtin_prefetch(position, 0, 2);
    position += steps * step;
  }

  /// Prefetches at once what so many calls of `advance` would.
  HWY_INLINE void fetch_all(int64_t iterations) const {
    for (int64_t at = 0; at < iterations * step; at += kCacheLine) {
      __builtin_prefetch(position + at, 0, 2);
    }
  }
};

template <typename Register, int kRows, int kVectors>
using Tile = std::array<std::array<Register, kRows>, kVectors>;

template <typename Arithmetic, int kRows, int kVectors, typename Element>
HWY_INLINE void add_outer_product(Tile<typename Arithmetic::Register, kRows, kVectors>& sums,
                                  const std::array<const Element*, kRows>& rows, int64_t index,
                                  const Element* panel_row) {
  std::array<typename Arithmetic::Register, kVectors> rhs;
  TREADLE_UNROLLED
  for (int vector = 0; vector < kVectors; ++vector) {
    rhs[vector] = Arithmetic::load(panel_row + vector * kLanes);
    // The processor keeps up by itself with a narrow panel, or with steps of several instructions.
    if (kVectors > 1 && Arithmetic::kIsOneInstruction && vector * kLanes % kLineFloats == 0) {
      __builtin_prefetch(panel_row + (kRowsAhead * kVectors + vector) * kLanes);
    }
  }
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    const auto lhs = Arithmetic::broadcast(rows[row][index]);
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector][row] = Arithmetic::multiply_add(sums[vector][row], lhs, rhs[vector]);
    }
  }
}

template <typename Arithmetic, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const typename Arithmetic::Gemm& gemm, int64_t first_row,
                                Prefetcher prefetcher) {
  using Element = typename Arithmetic::Element;
  std::array<const Element*, kRows> rows;
  Tile<typename Arithmetic::Register, kRows, kVectors> sums;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row) {
    rows[row] = gemm.lhs + gemm.row_offsets[first_row + row];
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      sums[vector][row] = Arithmetic::start(gemm, vector);
    }
  }
  // A narrow tile needs all of the processor's loads for its own iterations.
  if constexpr (kVectors == 1) prefetcher.fetch_all(gemm.k_size);
  const Element* panel_row = gemm.panel;
  for (const auto [offset, length] : gemm.k_spans) {
    if constexpr (Arithmetic::kIsByPairs) {
      if constexpr (kVectors > 1) prefetcher.fetch_all(length);
      add_by_pairs<Arithmetic>(sums, rows, offset, length / 2, panel_row);
      panel_row += length * kVectors * kLanes;
      if (length % 2 != 0) {
        add_by_lane<Arithmetic, 1>(sums, rows, offset + length - 1, panel_row - kVectors * kLanes);
      }
    } else if constexpr (Arithmetic::kIsByLane) {
      int64_t index = offset;
      for (const int64_t end = offset + (length & ~3); index != end; index += 4) {
        add_by_lane<Arithmetic, 4>(sums, rows, index, panel_row);
        panel_row += 4 * kVectors * kLanes;
        if constexpr (kVectors > 1) prefetcher.advance(4);
      }
      for (; index != offset + length; ++index, panel_row += kVectors * kLanes) {
        add_by_lane<Arithmetic, 1>(sums, rows, index, panel_row);
      }
    } else {
      for (int64_t index = offset; index != offset + length; ++index) {
        add_outer_product<Arithmetic, kRows, kVectors, Element>(sums, rows, index, panel_row);
        panel_row += kVectors * kLanes;
        if constexpr (kVectors > 1) prefetcher.advance();
      }
    }
  }
  Arithmetic::template store<kRows, kVectors>(sums, gemm, first_row);
}

template <typename Arithmetic, int kVectors, int kRows = max_tile_rows<Arithmetic>(kVectors)>
HWY_INLINE void multiply_rows(const typename Arithmetic::Gemm& gemm, int64_t first_row,
                              int64_t rows, Prefetcher prefetcher) {
  if (rows == kRows) {
    multiply_tile<Arithmetic, kRows, kVectors>(gemm, first_row, prefetcher);
  } else if constexpr (kRows > 1) {
    multiply_rows<Arithmetic, kVectors, kRows - 1>(gemm, first_row, rows, prefetcher);
  }
}

template <typename Arithmetic, int kVectors>
HWY_INLINE void multiply_tiles(const typename Arithmetic::Gemm& gemm) {
  constexpr int64_t kRows = max_tile_rows<Arithmetic>(kVectors);
  const int64_t rows = std::ssize(gemm.row_offsets);
  const int64_t tiles = ceil_divide(rows, kRows);
  const auto next_bytes = static_cast<int64_t>(gemm.upcoming.size_bytes());
  Prefetcher prefetcher{reinterpret_cast<const char*>(gemm.panel), 0};
  if (next_bytes > 0) {
    // In floats, whose division is far quicker.
    const float share = static_cast<float>(next_bytes) / static_cast<float>(tiles * gemm.k_size);
    prefetcher = {reinterpret_cast<const char*>(gemm.upcoming.data()),
                  std::min(kCacheLine, static_cast<int64_t>(share) + 1)};
  }
  for (int64_t row = 0; row < rows;) {
    // The last two tiles share their rows evenly, since a very low one cannot hide its latencies.
    const int64_t rest = rows - row;
    const int64_t count = rest > kRows && rest < 2 * kRows ? rest / 2 : std::min(rest, kRows);
    multiply_rows<Arithmetic, kVectors>(gemm, row, count, prefetcher);
    prefetcher.position += prefetcher.step * gemm.k_size;
    row += count;
  }
}

template <typename Arithmetic, int kVectors = kMaxPanelVectors>
void multiply_panel(const typename Arithmetic::Gemm& gemm) {
  if constexpr (kVectors > 1) {
    if (gemm.columns <= (kVectors - 1) * kLanes) {
      return multiply_panel<Arithmetic, kVectors - 1>(gemm);
    }
  }
  multiply_tiles<Arithmetic, kVectors>(gemm);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
