#include "ir/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/limits.h"
#include "base/supervisor.h"
#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// The resizing of one axis, in real numbers.
struct Mapping {
  double input_size;
  double output_size;
  double scale;
  bool scale_is_ratio;

  /// A ratio of sizes is applied exactly, so that ties between two nearest entries stay ties.
  double unscaled(double position) const {
    return scale_is_ratio ? position * input_size / output_size : position / scale;
  }

  /// The output's size before it was rounded.
  double exact_size() const { return scale_is_ratio ? output_size : input_size * scale; }
};

double source_position(double position, const Mapping& mapping, const ResizeAxis& axis,
                       Coordinates coordinates) {
  const double last = mapping.input_size - 1;
  const double centre = mapping.unscaled(position + 0.5);
  const bool single = axis.size == 1;
  switch (coordinates) {
    case Coordinates::asymmetric: return mapping.unscaled(position);
    case Coordinates::half_pixel: return centre - 0.5;
    case Coordinates::half_pixel_symmetric:
      return centre - 0.5 +
             mapping.input_size / 2 * (1 - mapping.output_size / mapping.exact_size());
    case Coordinates::pytorch_half_pixel: return single ? 0 : centre - 0.5;
    case Coordinates::half_pixel_nearest: return centre;
    case Coordinates::align_corners:
      return single ? 0 : position * last / (mapping.output_size - 1);
    case Coordinates::crop: break;
  }
  const double length = (axis.region_end - axis.region_start) * last;
  return axis.region_start * last +
         (single ? length / 2 : position * length / (mapping.output_size - 1));
}

double nearest(double position, Rounding rounding) {
  switch (rounding) {
    case Rounding::half_down: return std::ceil(position - 0.5);
    case Rounding::half_up: return std::floor(position + 0.5);
    case Rounding::down: return std::floor(position);
    case Rounding::up: break;
  }
  return std::ceil(position);
}

double filter_weight(double distance, const ResizeMethod& method) {
  if (method.interpolation == Interpolation::linear) return std::max(1 - distance, 0.0);
  const double a = method.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

/// Against aliasing, a filter is widened by the inverse of this.
double narrowing_of(const ResizeMethod& method, double scale) {
  return method.antialias ? std::min(scale, 1.0) : 1.0;
}

/// Half the taps of each result.
double radius_of(const ResizeMethod& method, double scale) {
  if (method.interpolation == Interpolation::nearest) return 0.5;
  const double support = method.interpolation == Interpolation::linear ? 1 : 2;
  return std::ceil(support / narrowing_of(method, scale));
}

Value take_nearest(const Value& x, int64_t axis, std::vector<double> positions, Rounding rounding) {
  const auto last = static_cast<double>(x.size(axis) - 1);
  for (double& position : positions) position = std::clamp(nearest(position, rounding), 0.0, last);
  const Tensor indices = tensor_of(positions, DataType::int32, {std::ssize(positions)});
  return emit(Gather{axis}, {x, x.builder().constant(indices)});
}

Value interpolate(const Value& x, int64_t axis, const std::vector<double>& positions, double scale,
                  const ResizeMethod& method) {
  const auto last = static_cast<double>(x.size(axis) - 1);
  const double narrowing = narrowing_of(method, scale);
  const auto radius = static_cast<int64_t>(radius_of(method, scale));
  std::vector<double> indices;
  std::vector<double> weights;
  for (const double position : positions) {
    double total = 0;
    for (int64_t tap = 1 - radius; tap <= radius; ++tap) {
      const double index = std::floor(position) + static_cast<double>(tap);
      const bool dropped = method.exclude_outside && (index < 0 || index > last);
      indices.push_back(std::clamp(index, 0.0, last));
      weights.push_back(dropped ? 0
                                : filter_weight(std::abs(index - position) * narrowing, method));
      total += weights.back();
    }
    for (double& weight : std::span(weights).last(2 * radius)) weight /= total == 0 ? 1 : total;
  }
  const Sizes shape = {std::ssize(positions), 2 * radius};
  return emit(Resample{axis}, {x, x.builder().constant(tensor_of(indices, DataType::int32, shape)),
                               x.builder().constant(tensor_of(weights, x.dtype(), shape))});
}

Value extrapolate(const Value& result, int64_t axis, std::vector<double> positions, double last,
                  double fill) {
  for (double& position : positions) position = position >= 0 && position <= last ? 1 : 0;
  const Tensor inside = tensor_of(positions, DataType::boolean, {std::ssize(positions)});
  return select(along_axis(result.builder().constant(inside), axis, result.rank()), result, fill);
}

}  // namespace

Value resize(const Value& x, const ResizeAxis& axis, const ResizeMethod& method) {
  const int64_t along = normalize_axis(axis.axis, x.rank());
  if (axis.size == 0) return slice(x, along, 0, 0);
  require(axis.size > 0 && x.size(along) > 0, "cannot resize an axis from {} to {}", x.size(along),
          axis.size);
  kTapLimit.check(x.size(along));
  const auto input_size = static_cast<double>(x.size(along));
  const auto output_size = static_cast<double>(axis.size);
  const Mapping mapping{input_size, output_size, axis.scale.value_or(output_size / input_size),
                        !axis.scale};
  const bool crops = method.coordinates == Coordinates::crop;
  if (mapping.scale == 1 && !crops) return x;

  const double taps = 2 * radius_of(method, mapping.scale) * static_cast<double>(axis.size);
  require(taps > 0, "it cannot resize by a scale of {}", mapping.scale);
  if (taps > static_cast<double>(kTapLimit.most)) kTapLimit.refuse();
  check_memory(static_cast<size_t>(taps) * 2 * sizeof(double), "the table of a resize's taps");
  std::vector<double> positions;
  for (int64_t index = 0; index < axis.size; ++index) {
    positions.push_back(
        source_position(static_cast<double>(index), mapping, axis, method.coordinates));
  }
  const Value result = method.interpolation == Interpolation::nearest
                           ? take_nearest(x, along, positions, method.rounding)
                           : interpolate(x, along, positions, mapping.scale, method);
  if (!crops) return result;
  return extrapolate(result, along, positions, input_size - 1, method.extrapolation);
}

Value resize_spatial(Value x, const Sizes& sizes, const ResizeMethod& method) {
  require(std::ssize(sizes) == x.rank() - 2, "it needs a size for each spatial axis");
  for (int64_t axis = 0; const int64_t size : sizes) x = resize(x, {++axis, size}, method);
  return x;
}

ResizeMethod tensorflow_resize_method(Interpolation interpolation, bool align_corners,
                                      bool half_pixel_centers) {
  if (align_corners) return {interpolation, Coordinates::align_corners, Rounding::half_up};
  const Coordinates centred = interpolation == Interpolation::nearest
                                  ? Coordinates::half_pixel_nearest
                                  : Coordinates::half_pixel;
  return {interpolation, half_pixel_centers ? centred : Coordinates::asymmetric, Rounding::down};
}

}  // namespace treadle::ir
