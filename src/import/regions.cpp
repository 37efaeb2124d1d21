// Each bin of each region is sampled on a grid. Where the grid's size depends on the region, the
// run is asked for the largest, and smaller regions leave part of it unused.
#include "import/regions.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"

namespace treadle::regions {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// The axes of the samples: [regions, rows of bins, rows in a bin, columns of bins, columns in a
/// bin, channels]. All that follows has this rank.
enum : int64_t { kRegions, kBinRows, kGridRows, kBinColumns, kGridColumns, kChannels, kRank };

/// The height or the width.
struct ImageAxis {
  int64_t bin_axis;
  int64_t corner_column;  ///< In a region's row, which is left, top, right, bottom.
  int64_t bins;
  int64_t pixels;
  double scale;

  size_t number() const { return bin_axis == kBinRows ? 0 : 1; }

  Value corner(const Value& regions, int64_t which) const {
    return along_axis(entry(regions, 1, corner_column + 2 * which), kRegions, kRank);
  }
  Value bin_numbers(const Value& like) const { return numbers(like, bins, bin_axis); }

  /// Enough for each of `counts`.
  Value grid_numbers(const Value& counts) const {
    const double most = reduce(counts, Reduction::maximum, integer_range(0, counts.rank())).real();
    require(!(most > static_cast<double>(kMaxSize)), "a region is too large");
    return numbers(counts, most > 1 ? static_cast<int64_t>(most) : 1, bin_axis + 1);
  }

  static Value numbers(const Value& like, int64_t count, int64_t axis) {
    return along_axis(cast(iota(like.builder(), count), like.dtype()), axis, kRank);
  }
};

std::array<ImageAxis, 2> image_axes(const Value& x, const Regions& regions) {
  const auto& [corners, images, bins, scales] = regions;
  require(x.rank() == 4 && bins.size() == 2, "it needs pictures, and a height and a width");
  return {{{kBinRows, 1, bins[0], x.size(2), scales[0]},
           {kBinColumns, 0, bins[1], x.size(3), scales[1]}}};
}

/// The pixels of channels-first pictures at rows and columns that are in range.
Value read_pixels(const Value& x, const Value& images, const Value& rows, const Value& columns) {
  const auto index = [&](const Value& position, int64_t axis) {
    return clamp(cast(position, DataType::int64), 0, x.size(axis) - 1);
  };
  const Value image = along_axis(cast(images, DataType::int64), kRegions, kRank);
  const Value pixel = (image * x.size(2) + index(rows, 2)) * x.size(3) + index(columns, 3);
  const Value table = reshape(to_channels_last(x), {x.size(0) * x.size(2) * x.size(3), x.size(1)});
  return gather(table, squeeze(pixel, {kChannels}), 0);
}

Value over_grid(const Value& samples, Reduction reduction) {
  return reduce(samples, reduction, {kGridRows, kGridColumns});
}

Value as_result(const Value& bins, DataType dtype) {
  return cast(to_channels_first(squeeze(bins, {kGridRows, kGridColumns})), dtype);
}

struct Samples {
  std::array<Value, 2> pixels;
  std::array<Value, 2> weights;
  Value is_used;
  Value count;
};

Samples samples_along(const ImageAxis& axis, const Value& regions, const RegionAlignment& method) {
  const bool half_pixel = method.half_pixel;
  const int64_t samples_per_bin = method.samples_per_bin.at(axis.number());
  const auto edge = [&](int64_t which) {
    return unfused(axis.corner(regions, which) * axis.scale) - (half_pixel ? 0.5 : 0);
  };
  const Value start = edge(0);
  const Value size = edge(1) - start;
  const Value bin = (half_pixel ? size : maximum(size, 1)) / axis.bins;
  const Value count = samples_per_bin > 0 ? scalar_like(bin, static_cast<double>(samples_per_bin))
                                          : elementwise(ScalarOp::ceil, {bin});
  const Value grid = axis.grid_numbers(count);
  const Value position =
      start + unfused(axis.bin_numbers(bin) * bin) + (grid + 0.5) * bin / maximum(count, 1);
  const Value is_used = less(grid, count);
  const Value counts = method.repeats_edge ? is_used
                                           : is_used & greater_equal(position, -1) &
                                                 less_equal(position, axis.pixels);
  const Value inside = clamp(position, 0, axis.pixels - 1);
  const Value below = floor(inside);
  return {{below, below + 1},
          {select(counts, 1 - (inside - below), 0), select(counts, inside - below, 0)},
          is_used,
          maximum(count, 1)};
}

/// The pixels of each bin, with the last repeated to fill the grid, and whether there are any.
std::pair<Value, Value> pixels_along(const ImageAxis& axis, const Value& corners) {
  // With this, a float32 sum reaches the next integer from a half, and from nothing less.
  static constexpr float kJustBelowHalf = 0.49999997F;
  const auto edge = [&](int64_t which) {
    const Value scaled = axis.corner(corners, which) * axis.scale;
    return sign(scaled) * floor(abs(scaled) + kJustBelowHalf);
  };
  const Value start = edge(0);
  const Value bin = maximum(edge(1) - start + 1, 1) / axis.bins;
  const Value numbers = axis.bin_numbers(bin);
  const Value first = clamp(floor(numbers * bin) + start, 0, axis.pixels);
  const Value end =
      clamp(elementwise(ScalarOp::ceil, {(numbers + 1) * bin}) + start, 0, axis.pixels);
  return {minimum(first + axis.grid_numbers(end - first), end - 1), less(first, end)};
}

}  // namespace

Value align_regions(const Value& pictures, const Regions& regions, const RegionAlignment& method) {
  const Value x = widened(pictures);  // Halves cannot tell the pixels of a large picture apart.
  const auto [height, width] = image_axes(x, regions);
  const Samples rows = samples_along(height, widened(regions.corners), method);
  const Samples columns = samples_along(width, widened(regions.corners), method);
  Value combined;
  for (size_t corner = 0; corner < 4; ++corner) {
    const Value term =
        read_pixels(x, regions.images, rows.pixels.at(corner / 2), columns.pixels.at(corner % 2)) *
        (rows.weights.at(corner / 2) * columns.weights.at(corner % 2));
    combined = !combined ? term : method.takes_largest ? maximum(combined, term) : combined + term;
  }
  if (!method.takes_largest) {
    return as_result(over_grid(combined, Reduction::sum) / (rows.count * columns.count),
                     pictures.dtype());
  }
  const Value largest =
      over_grid(select(rows.is_used & columns.is_used, combined, -INFINITY), Reduction::maximum);
  return as_result(select(equal(largest, -INFINITY), 0, largest), pictures.dtype());
}

Value pool_regions(const Value& pictures, const Regions& regions) {
  const auto [height, width] = image_axes(pictures, regions);
  const auto [rows, has_rows] = pixels_along(height, widened(regions.corners));
  const auto [columns, has_columns] = pixels_along(width, widened(regions.corners));
  const Value pixels = read_pixels(pictures, regions.images, rows, columns);
  return as_result(select(has_rows & has_columns, over_grid(pixels, Reduction::maximum), 0),
                   pictures.dtype());
}

}  // namespace treadle::regions
