#include "ir/ops/nn/sampling.h"

#include "core/error.h"
#include "core/strided_loop.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

constexpr double kCubicCoefficient = -0.75;

/// Each position takes this many taps along each axis, to the power of the rank.
constexpr int64_t kMaxSpatialAxes = 4;

struct Tap {
  Value index;
  Value weight;
};

Value reflected(const Value& position, double low, double high) {
  const double length = high - low;
  if (length == 0) return position * 0;
  return high - abs(abs(position - low) % (2 * length) - length);
}

Value cubic_weight(const Value& distance, bool is_near) {
  constexpr double kA = kCubicCoefficient;
  if (is_near) return (distance * (kA + 2) - (kA + 3)) * distance * distance + 1;
  return (((distance - 5) * distance + 8) * distance - 4) * kA;
}

std::vector<Tap> taps_around(const Value& position, Interpolation interpolation) {
  if (interpolation == Interpolation::nearest) return {{round(position), scalar_like(position, 1)}};
  const Value below = floor(position);
  const Value part = position - below;
  if (interpolation == Interpolation::linear) return {{below, 1 - part}, {below + 1, part}};
  return {{below - 1, cubic_weight(part + 1, false)},
          {below, cubic_weight(part, true)},
          {below + 1, cubic_weight(1 - part, true)},
          {below + 2, cubic_weight(2 - part, false)}};
}

/// The taps along one axis, each with an int32 index that is in range.
std::vector<Tap> taps_along(const Value& coordinate, int64_t count, const SamplingMethod& method) {
  const auto last = static_cast<double>(count - 1);
  const double margin = method.align_corners ? 0 : 0.5;
  const auto fold = [&](const Value& position) {
    return method.outside == Outside::reflection ? reflected(position, -margin, last + margin)
                                                 : position;
  };
  const Value distance = (coordinate + 1) * (last / 2 + margin);
  const bool is_linear = method.interpolation == Interpolation::linear;
  const Value position = is_linear ? fold(distance - margin) : unfused(distance) - margin;
  std::vector<Tap> taps = taps_around(position, method.interpolation);
  for (auto& [index, weight] : taps) {
    if (!is_linear) index = round(fold(index));
    if (method.outside == Outside::zeros) {
      weight = select(greater_equal(index, 0) & less_equal(index, last), weight, 0);
    }
    index = clamp(cast(index, DataType::int32), 0, last);
  }
  return taps;
}

}  // namespace

Value sample_grid(const Value& x, const Value& grid, const SamplingMethod& method) {
  const int64_t rank = x.rank() - 2;
  require(rank >= 1 && rank <= kMaxSpatialAxes && grid.rank() >= 2 && grid.size(-1) == rank &&
              grid.size(0) == x.size(0),
          "the grid does not suit the input");
  const Value wide = widened(grid);
  std::vector<std::vector<Tap>> taps;
  for (int64_t axis = 0; axis < rank; ++axis) {
    taps.push_back(taps_along(entry(wide, -1, rank - 1 - axis), x.size(axis + 1), method));
  }
  const DataType real = is_float(x.dtype()) ? x.dtype() : wide.dtype();
  const Value pixels = cast(reshape(x, {split_at(x.shape(), rank + 1).outer, x.size(-1)}), real);
  const Value images =
      along_axis(cast(iota(x.builder(), x.size(0)), DataType::int32), 0, grid.rank() - 1);
  // Resample does not check its indices.
  require((pixels.size(0) > 0 || grid.size() == 0) && pixels.size(0) <= INT32_MAX,
          "its input has no pixels, or too many");

  Values indices;
  Values weights;
  for_each_index(Integers(rank, std::ssize(taps[0])), [&](IntegerSpan choice) {
    Tap tap{images, scalar_like(wide, 1)};
    for (int64_t axis = 0; axis < rank; ++axis) {
      const Tap& own = taps[axis][choice[axis]];
      tap = {tap.index * x.size(axis + 1) + own.index, own.weight * tap.weight};
    }
    indices.push_back(flatten(tap.index));
    weights.push_back(flatten(broadcast_to(cast(tap.weight, real), tap.index.shape())));
  });
  Sizes shape = grid.shape();
  shape.back() = x.size(-1);
  const Value samples = emit(Resample{0}, {pixels, stack(indices, 1), stack(weights, 1)});
  return cast(reshape(samples, shape), x.dtype());
}

Value affine_grid(const Value& transforms, const Sizes& sizes, bool align_corners) {
  GraphBuilder& builder = transforms.builder();
  const int64_t rank = std::ssize(sizes);
  require(transforms.rank() == 3 && transforms.size(1) == rank && transforms.size(2) == rank + 1,
          "its transforms do not suit {} spatial axes", rank);
  const Value wide = widened(transforms);
  const auto column = [&](int64_t index) {
    return unsqueeze(entry(wide, 2, index), integer_range(1, rank + 1));
  };
  Value grid = column(rank);
  for (int64_t axis = rank; axis-- > 0;) {
    const int64_t span = std::max<int64_t>(align_corners ? sizes[axis] - 1 : sizes[axis], 1);
    const Value doubled = cast(iota(builder, sizes[axis]) * 2 - (sizes[axis] - 1), wide.dtype());
    grid = grid + along_axis(doubled / span, axis + 1, rank + 2) * column(rank - 1 - axis);
  }
  return cast(grid, transforms.dtype());
}

}  // namespace treadle::ir
