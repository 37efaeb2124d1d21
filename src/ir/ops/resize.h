// Resizing along one axis. Every convention ends here, in a table of taps.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/graph_builder.h"

namespace treadle::ir {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// How a position in the output maps to one in the input.
enum class Coordinates : std::uint8_t {
  asymmetric,            ///< The first entries' corners meet.
  half_pixel,            ///< The outer edges meet.
  half_pixel_symmetric,  ///< The same, with what rounding the size cut off shared by both ends.
  pytorch_half_pixel,    ///< As half_pixel, but a single output takes the first input.
  half_pixel_nearest,    ///< TensorFlow's: the output's centre, from the input's corner.
  align_corners,         ///< The centres of the first entries meet, and those of the last.
  crop,                  ///< As align_corners, within a region.
};

/// Which entry is the nearest.
enum class Rounding : std::uint8_t { half_down, half_up, down, up };

struct ResizeMethod {
  Interpolation interpolation = Interpolation::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::half_down;
  double cubic_coefficient = -0.75;
  bool antialias = false;        ///< Widen the filter when shrinking.
  bool exclude_outside = false;  ///< Drop taps beyond the ends, where else the edge is repeated.
  double extrapolation = 0;      ///< With `crop`, the result beyond the ends.
};

struct ResizeAxis {
  int64_t axis = 0;
  int64_t size = 0;
  std::optional<double> scale;  ///< Left out, it is the ratio of the sizes.
  double region_start = 0;      ///< With `crop`, as shares of the axis.
  double region_end = 1;
};

Value resize(const Value& x, const ResizeAxis& axis, const ResizeMethod& method);

/// Resizes each axis between the first and the last.
Value resize_spatial(Value x, const Sizes& sizes, const ResizeMethod& method);

/// What TensorFlow, and Arm NN after it, mean by their two flags.
ResizeMethod tensorflow_resize_method(Interpolation interpolation, bool align_corners,
                                      bool half_pixel_centers);

}  // namespace treadle::ir
