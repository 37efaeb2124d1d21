// Winograd's transforms of the input and the output, for a 3x3 window and tiles of 2x2 or 4x4.
#pragma once

#include <array>

#include "backend/cpu/kernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <size_t kCount>
using Vectors = std::array<Vector, kCount>;

/// Along one axis. The results are in the order of the points: 0, 1, -1, infinity.
HWY_INLINE Vectors<4> to_points(const Vectors<4>& x) {
  return {hn::Sub(x[2], x[0]), hn::Add(x[2], x[1]), hn::Sub(x[2], x[1]), hn::Sub(x[3], x[1])};
}

HWY_INLINE Vectors<2> from_points(const Vectors<4>& x) {
  return {hn::Add(hn::Add(x[1], x[2]), x[0]), hn::Add(hn::Sub(x[1], x[2]), x[3])};
}

/// The points are 0, a, -a, b, -b and infinity.
HWY_INLINE Vectors<6> to_points(const Vectors<6>& x) {
  constexpr float kA = kWinogradPoints[0];
  constexpr float kB = kWinogradPoints[1];
  const auto end = [](Vector low, Vector middle, Vector high) {
    const Vector rest = hn::NegMulAdd(splat(kA * kA + kB * kB), middle, high);
    return hn::MulAdd(splat(kA * kA * kB * kB), low, rest);
  };
  const Vector even_a = hn::NegMulAdd(splat(kB * kB), x[2], x[4]);
  const Vector odd_a = hn::NegMulAdd(splat(kB * kB), x[1], x[3]);
  const Vector even_b = hn::NegMulAdd(splat(kA * kA), x[2], x[4]);
  const Vector odd_b = hn::NegMulAdd(splat(kA * kA), x[1], x[3]);
  return {end(x[0], x[2], x[4]),
          hn::MulAdd(splat(kA), odd_a, even_a),
          hn::NegMulAdd(splat(kA), odd_a, even_a),
          hn::MulAdd(splat(kB), odd_b, even_b),
          hn::NegMulAdd(splat(kB), odd_b, even_b),
          end(x[1], x[3], x[5])};
}

HWY_INLINE Vectors<4> from_points(const Vectors<6>& x) {
  constexpr float kA = kWinogradPoints[0];
  constexpr float kB = kWinogradPoints[1];
  const Vector sum_a = hn::Add(x[1], x[2]);
  const Vector difference_a = hn::Sub(x[1], x[2]);
  const Vector sum_b = hn::Add(x[3], x[4]);
  const Vector difference_b = hn::Sub(x[3], x[4]);
  const Vector last = hn::MulAdd(splat(kB * kB * kB), difference_b, x[5]);
  return {hn::Add(hn::Add(sum_a, sum_b), x[0]),
          hn::MulAdd(splat(kA), difference_a, hn::Mul(splat(kB), difference_b)),
          hn::MulAdd(splat(kA * kA), sum_a, hn::Mul(splat(kB * kB), sum_b)),
          hn::MulAdd(splat(kA * kA * kA), difference_a, last)};
}

/// Applies `transform` down the columns of the square that `load(row, column)` gives, then along
/// the rows of the result, and passes each of these to `store(row, vectors)`.
template <size_t kFrom, size_t kTo, typename Load, typename Store>
HWY_INLINE void transform_square(Vectors<kTo> (*transform)(const Vectors<kFrom>&), const Load& load,
                                 const Store& store) {
  std::array<Vectors<kFrom>, kTo> halfway;
  for (size_t column = 0; column < kFrom; ++column) {
    Vectors<kFrom> line;
    TREADLE_UNROLLED
    for (size_t row = 0; row < kFrom; ++row) line[row] = load(row, column);
    const Vectors<kTo> transformed = transform(line);
    TREADLE_UNROLLED
    for (size_t row = 0; row < kTo; ++row) halfway[row][column] = transformed[row];
  }
  for (size_t row = 0; row < kTo; ++row) store(row, transform(halfway[row]));
}

template <size_t kTile>
HWY_FLATTEN void transform_input(const WinogradInput& shared) {
  constexpr size_t kPoints = kTile + 2;
  const WinogradInput tile = shared;  // Stores cannot change a copy.
  for_each_vector(tile.channels, [&](int64_t channel, auto lanes) {
    const auto load = [&](int64_t row, int64_t column) {
      const int64_t y = tile.top + row;
      const int64_t x = tile.left + column;
      if (!is_inside(y, tile.height) || !is_inside(x, tile.width)) return splat(0);
      return lanes.load(tile.image + (y * tile.width + x) * tile.channels + channel);
    };
    const auto store = [&](int64_t row, const Vectors<kPoints>& points) {
      float* target = tile.points + row * kPoints * tile.point_stride + channel;
      TREADLE_UNROLLED
      for (size_t at = 0; at < kPoints; ++at)
        lanes.store(points[at], target + at * tile.point_stride);
    };
    transform_square<kPoints, kPoints>(to_points, load, store);
  });
}

template <size_t kTile>
HWY_FLATTEN void transform_output(const WinogradOutput& shared) {
  constexpr size_t kPoints = kTile + 2;
  const WinogradOutput tile = shared;
  for_each_vector(tile.channels, [&](int64_t channel, auto lanes) {
    const auto load = [&](int64_t row, int64_t column) {
      return lanes.load(tile.points + (row * kPoints + column) * tile.point_stride + channel);
    };
    const auto store = [&](int64_t row, const Vectors<kTile>& pixels) {
      if (row >= tile.rows) return;
      const auto& [output, stride, finish] = tile.destination;
      finish_column<kTile>(pixels, tile.columns, finish, row * tile.width, channel, lanes, output,
                           stride);
    };
    transform_square<kPoints, kTile>(from_points, load, store);
  });
}

inline WinogradKernels find_winograd(int64_t tile_size) {
  if (tile_size == 2) return {transform_input<2>, transform_output<2>};
  return {transform_input<4>, transform_output<4>};
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
