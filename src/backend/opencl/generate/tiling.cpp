#include "backend/opencl/generate/tiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace treadle::opencl {
namespace {

/// Fits any device.
constexpr Tiling kSmallest = {1, 4, 1, 4, 1, 0};

/// From large products, where the registers' reuse counts, to small ones, which fill a device only
/// if their depth is shared out too.
constexpr auto kStaged = std::to_array<Tiling>({
    {64, 64, 8, 4, 1, 16},
    {64, 64, 8, 8, 4, 32},
    {32, 32, 4, 4, 2, 32},
    {32, 32, 4, 4, 4, 64},
    {32, 32, 4, 4, 8, 128},
    {16, 16, 4, 4, 16, 256},
    {8, 16, 2, 4, 16, 256},
    {1, 16, 1, 4, 64, 0},
    {32, 32, 4, 4, 1, 16},
});

constexpr auto kDirect = std::to_array<Tiling>({
    {32, 32, 4, 4, 1, 0},
    {128, 8, 4, 4, 1, 0},
    {8, 32, 4, 4, 4, 0},
    {1, 32, 1, 4, 8, 0},
});

constexpr auto kSplits = std::to_array({1, 2, 3, 4, 5, 8, 16});

// Nanoseconds of one compute unit, fitted to the times of 67 tilings on 50 layers of vision and
// text models on an NVIDIA H200. Only their ratios matter.
constexpr double kMultiplyAdd = 0.0053;
constexpr double kLocalRead = 0.0035;
constexpr double kGlobalRead = 0.034;
constexpr double kPartialSum = 0.013;
constexpr double kMemoryLatency = 280;
constexpr double kSecondLaunch = 4000;
constexpr double kSplitResult = 0.18;

/// A compute unit's registers, and those that a work-item needs besides its sums.
constexpr int kRegisters = 65536;
constexpr int kOtherRegisters = 96;

double estimated_time(const Tiling& tiling, const ProductSize& size, const Traits& traits) {
  const int64_t groups = ceil_divide(work_groups(tiling, size), traits.compute_units);
  const int registers = tiling.item_rows * tiling.item_columns + kOtherRegisters;
  const int64_t waves =
      ceil_divide(groups, std::max(kRegisters / registers / tiling.work_items(), 1));
  const int64_t depth = split_depth(tiling, size);
  const int64_t steps = depth / depth_step(tiling);

  const double area = tiling.tile_rows * tiling.tile_columns;
  const double local_reads = area / tiling.item_rows + area / tiling.item_columns;
  const double per_depth = area * kMultiplyAdd + local_reads * kLocalRead +
                           (tiling.tile_rows + tiling.tile_columns) * kGlobalRead;
  const double per_group =
      static_cast<double>(depth) * per_depth + area * tiling.slices * kPartialSum;
  const double time =
      static_cast<double>(groups) * per_group + static_cast<double>(waves * steps) * kMemoryLatency;
  if (tiling.splits == 1) return time;
  const int64_t results = size.batches * size.rows * size.columns * tiling.splits;
  return time + kSecondLaunch +
         static_cast<double>(ceil_divide(results, traits.compute_units)) * kSplitResult;
}

std::vector<Tiling> candidates(const Traits& traits) {
  if (!traits.tilings.empty()) return traits.tilings;
  std::vector<Tiling> tilings;
  for (Tiling tiling : usual_tilings(traits.has_fast_local_memory)) {
    for (const int splits : kSplits) {
      tiling.splits = splits;
      tilings.push_back(tiling);
    }
  }
  return tilings;
}

}  // namespace

std::span<const Tiling> usual_tilings(bool has_fast_local_memory) {
  if (has_fast_local_memory) return kStaged;
  return kDirect;
}

int64_t work_groups(const Tiling& tiling, const ProductSize& size) {
  return size.batches * ceil_divide(size.rows, tiling.tile_rows) *
         ceil_divide(size.columns, tiling.tile_columns) * tiling.splits;
}

int64_t split_depth(const Tiling& tiling, const ProductSize& size) {
  return round_up(ceil_divide(size.depth, tiling.splits), depth_step(tiling));
}

int64_t local_values(const Tiling& tiling) {
  const int depth = tiling.staged_depth;
  const int staged = tiling.tile_rows * (depth + 4) + depth * tiling.tile_columns;
  const int partial_sums =
      tiling.work_items() * tiling.item_columns * std::min(tiling.item_rows, 4);
  return std::max({depth > 0 ? staged : 0, tiling.slices > 1 ? partial_sums : 0, 4});
}

Tiling choose_tiling(const ProductSize& size, size_t value_bytes, const Traits& traits) {
  Tiling best = kSmallest;
  double best_time = INFINITY;
  for (const Tiling& tiling : candidates(traits)) {
    const int64_t local_bytes = local_values(tiling) * static_cast<int64_t>(value_bytes);
    const bool fits =
        tiling.work_items() <= traits.most_work_items && local_bytes <= traits.local_memory_bytes;
    const double time = fits ? estimated_time(tiling, size, traits) : INFINITY;
    if (time < best_time) {
      best = tiling;
      best_time = time;
    }
  }
  return best;
}

std::string describe(const Tiling& tiling) {
  std::string text = fmt::format("{} {}x{}", tiling.staged_depth > 0 ? "tiled" : "direct",
                                 tiling.tile_rows, tiling.tile_columns);
  if (tiling.slices > 1) text += fmt::format(", {} slices", tiling.slices);
  if (tiling.splits > 1) text += fmt::format(", {} splits", tiling.splits);
  return text;
}

}  // namespace treadle::opencl
