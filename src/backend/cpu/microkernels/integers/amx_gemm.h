// The 8-bit matrix kernel on Intel's tile registers. It reads the same panels and encoded rows as
// the one for VNNI, gives the same sums, and leaves to that one whatever does not fill a tile.
#pragma once

#include <array>

#include "backend/cpu/microkernels/integers/integer_gemm.h"
#include "platform/cpu_info.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// A tile has so many rows, of so many words.
inline constexpr int64_t kTileSide = 16;

/// The eight tile registers: four for sums, two for rows of the lhs, and two for the panel.
class TileRegisters {
 public:
  TileRegisters() {
    struct alignas(kCacheLine) Configuration {
      std::array<std::uint8_t, 16> palette = {1};
      std::array<std::uint16_t, 16> row_bytes = {64, 64, 64, 64, 64, 64, 64, 64};
      std::array<std::uint8_t, 16> rows = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kConfiguration;
    asm volatile("ldtilecfg %0" ::"m"(kConfiguration));
  }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
  ~TileRegisters() { asm volatile("tilerelease"); }

  template <int kTile>
  static HWY_INLINE void clear() {
    asm volatile("tilezero %%tmm%c0" ::"i"(kTile));
  }

  /// Strides count words.
  template <int kTile>
  static HWY_INLINE void load(const Word* source, int64_t stride) {
    asm volatile("tileloadd (%1,%2,4), %%tmm%c0" ::"i"(kTile), "r"(source), "r"(stride) : "memory");
  }

  template <int kTile>
  static HWY_INLINE void store(Word* target, int64_t stride) {  // NOLINT(*-non-const-parameter)
    asm volatile("tilestored %%tmm%c0, (%1,%2,4)" ::"i"(kTile), "r"(target), "r"(stride)
                 : "memory");
  }

  /// The lhs is unsigned, and the rhs signed.
  template <int kSums, int kLhs, int kRhs>
  static HWY_INLINE void multiply_add() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLhs), "i"(kRhs));
  }
};

/// Two vectors of a panel's columns, for the rows at `upper`, and unless it is null at `lower`.
/// The panel and `sums` are both `width` words wide.
HWY_INLINE void multiply_tiles(const Word* upper, const Word* lower, int64_t k_size,
                               const Word* panel, int64_t width, Word* sums,
                               Prefetcher& prefetcher) {
  using Tiles = TileRegisters;
  Tiles::clear<0>();
  Tiles::clear<1>();
  Tiles::clear<2>();
  Tiles::clear<3>();
  for (int64_t k = 0; k < k_size; k += kTileSide) {
    Tiles::load<4>(upper + k, k_size);
    Tiles::load<6>(panel + k * width, width);
    Tiles::multiply_add<0, 4, 6>();
    Tiles::load<7>(panel + k * width + kTileSide, width);
    Tiles::multiply_add<1, 4, 7>();
    if (lower != nullptr) {
      Tiles::load<5>(lower + k, k_size);
      Tiles::multiply_add<2, 5, 6>();
      Tiles::multiply_add<3, 5, 7>();
    }
    prefetcher.fetch_all(1);
    prefetcher.position += prefetcher.step;
  }
  Tiles::store<0>(sums, width);
  Tiles::store<1>(sums + kTileSide, width);
  if (lower == nullptr) return;
  Tiles::store<2>(sums + kTileSide * width, width);
  Tiles::store<3>(sums + kTileSide * width + kTileSide, width);
}

template <int kVectors>
void multiply_panel_in_tiles(const IntegerPanelGemm& gemm) {
  constexpr int64_t kWidth = kVectors * kLanes;
  const int64_t rows = std::ssize(gemm.row_offsets);
  const int64_t steps = ceil_divide(rows, 2 * kTileSide) * kVectors / 2 * gemm.k_size / kTileSide;
  const int64_t share = ceil_divide(std::ssize(gemm.upcoming) * 4, steps);
  Prefetcher prefetcher{reinterpret_cast<const char*>(gemm.upcoming.data()),
                        round_up(share, kCacheLine)};
  // The last tile overlaps the one before it.
  const auto start_of = [&](int64_t row) { return std::min(row, rows - kTileSide); };
  const auto lhs_at = [&](int64_t row) {
    return row < rows ? gemm.lhs + gemm.row_offsets[start_of(row)] : nullptr;
  };
  const TileRegisters registers;
  HWY_ALIGN std::array<Word, 2 * kTileSide * kWidth> sums;
  for (int64_t first = 0; first < rows; first += 2 * kTileSide) {
    for (int64_t column = 0; column < kWidth; column += 2 * kTileSide) {
      multiply_tiles(lhs_at(first), lhs_at(first + kTileSide), gemm.k_size, gemm.panel + column,
                     kWidth, &sums[column], prefetcher);
    }
    for (int64_t row = first; row < std::min(first + 2 * kTileSide, rows); row += kTileSide) {
      IntegerArithmetic<DotOfBytes>::store_sums<kVectors>(
          &sums[(row - first + row - start_of(row)) * kWidth], row, std::min(kTileSide, rows - row),
          gemm);
    }
  }
}

inline void multiply_panel_with_amx(const IntegerPanelGemm& gemm) {
  const int64_t vectors = ceil_divide(gemm.columns, kLanes);
  if (std::ssize(gemm.row_offsets) < kTileSide || gemm.k_size % kTileSide != 0 ||
      vectors % 2 != 0 || !acquire_tile_registers()) {
    return multiply_panel<IntegerArithmetic<DotOfBytes>>(gemm);
  }
  vectors == 2 ? multiply_panel_in_tiles<2>(gemm) : multiply_panel_in_tiles<4>(gemm);
}

constexpr int amx_tile_rows(int /*vectors*/) { return kTileSide; }

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
