#include "backend/opencl/generate/tiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace treadle::opencl {
namespace {

constexpr Tiling kSmallest = {1, 4, 1, 4, 1, 0};

const std::vector<Tiling> kStaged = {
    {64, 64, 4, 4, 1, 16}, {32, 32, 4, 4, 4, 64}, {1, 32, 1, 4, 32, 0}};
const std::vector<Tiling> kDirect = {{32, 32, 4, 4, 1, 0}, {1, 128, 1, 4, 1, 0}};

double estimated_time(const Tiling& tiling, const ProductSize& size, const Traits& traits) {
  const int64_t groups = size.batches * ceil_divide(size.rows, tiling.tile_rows) *
                         ceil_divide(size.columns, tiling.tile_columns) * tiling.splits;
  const int64_t waves = ceil_divide(groups, traits.compute_units);
  const int64_t per_depth =
      tiling.tile_rows * tiling.tile_columns + 16 * (tiling.tile_rows + tiling.tile_columns);
  return static_cast<double>(waves * per_depth * ceil_divide(size.depth, tiling.splits));
}

}  // namespace

int64_t local_values(const Tiling& tiling) {
  const int64_t depth = tiling.staged_depth;
  const int64_t staged =
      depth == 0 ? 0 : tiling.tile_rows * (depth + 4) + depth * tiling.tile_columns;
  const int64_t partial_sums =
      tiling.slices == 1
          ? 0
          : int64_t{tiling.work_items()} * tiling.item_columns * std::min(tiling.item_rows, 4);
  return std::max({staged, partial_sums, int64_t{4}});
}

Tiling choose_tiling(const ProductSize& size, size_t value_bytes, const Traits& traits) {
  const std::vector<Tiling>& usual = traits.has_fast_local_memory ? kStaged : kDirect;
  Tiling best = kSmallest;
  double best_time = INFINITY;
  for (const Tiling& tiling : traits.tilings.empty() ? usual : traits.tilings) {
    const int64_t local_bytes = local_values(tiling) * static_cast<int64_t>(value_bytes);
    if (tiling.work_items() > traits.most_work_items || local_bytes > traits.local_memory_bytes) {
      continue;
    }
    const double time = estimated_time(tiling, size, traits);
    if (time < best_time) std::tie(best, best_time) = std::pair(tiling, time);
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
