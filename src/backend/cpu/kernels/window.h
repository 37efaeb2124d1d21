// Depthwise convolutions and pools: a few neighbouring pixels at a time, with channels in lanes.
#pragma once

#include <array>

#include "backend/cpu/kernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Enough independent sums to hide the latency of two multiply-add units.
inline constexpr int kWindowPixels = 8;

using PixelSums = std::array<Vector, kWindowPixels>;

HWY_INLINE bool is_inside(int64_t pixel, int64_t width) {
  return static_cast<std::uint64_t>(pixel) < static_cast<std::uint64_t>(width);
}

/// Runs of `kLength` weighted taps. Each input is loaded once for all the outputs that it reaches.
template <int kLength, int kStride>
struct WeightedRun {
  static HWY_INLINE Vector identity() { return splat(0); }

  template <typename Lanes>
  static HWY_INLINE void add(PixelSums& sums, const WindowLine& line, const TapRun& run,
                             int64_t first_output, int64_t channel, Lanes lanes) {
    std::array<Vector, kLength> weights;
    TREADLE_UNROLLED
    for (int tap = 0; tap < kLength; ++tap) {
      weights[tap] = lanes.load(line.weights + run.weight_offset + tap * line.channels + channel);
    }
    const int64_t first = first_output * line.stride + run.first_pixel;
    // Single taps share no inputs, so they step by the line's stride, whatever it is.
    const int64_t step = kLength == 1 ? line.stride : 1;
    int64_t offset = run.line_offset + first * line.channels + channel;
    TREADLE_UNROLLED
    for (int input = 0; input < (kWindowPixels - 1) * kStride + kLength; ++input) {
      if (is_inside(first + input * step, line.input_width)) {
        const Vector x = lanes.load(line.input + offset);
        TREADLE_UNROLLED
        for (int pixel = 0; pixel < kWindowPixels; ++pixel) {
          const int tap = input - pixel * kStride;
          if (tap >= 0 && tap < kLength) sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
        }
      }
      offset += step * line.channels;
    }
  }
};

template <typename Reducer>
struct PooledTap {
  static HWY_INLINE Vector identity() { return Reducer::identity(); }

  template <typename Lanes>
  static HWY_INLINE void add(PixelSums& totals, const WindowLine& line, const TapRun& run,
                             int64_t first_output, int64_t channel, Lanes lanes) {
    TREADLE_UNROLLED
    for (int pixel = 0; pixel < kWindowPixels; ++pixel) {
      const int64_t input = (first_output + pixel) * line.stride + run.first_pixel;
      if (!is_inside(input, line.input_width)) continue;
      const Vector x = lanes.load(line.input + (run.line_offset + input * line.channels + channel));
      totals[pixel] = Reducer::combine(totals[pixel], x);
    }
  }
};

template <typename Taps>
HWY_FLATTEN void slide_window(const WindowLine& shared) {
  const WindowLine line = shared;  // Stores cannot change a copy.
  for (int64_t first = 0; first < line.output_width; first += kWindowPixels) {
    for_each_vector(line.channels, [&](int64_t channel, auto lanes) {
      PixelSums sums;
      TREADLE_UNROLLED
      for (int pixel = 0; pixel < kWindowPixels; ++pixel) sums[pixel] = Taps::identity();
      for (const TapRun& run : line.runs) Taps::add(sums, line, run, first, channel, lanes);
      finish_column<kWindowPixels>(sums, line.output_width - first, line.finish, first, channel,
                                   lanes, line.output, line.channels);
    });
  }
}

inline WindowKernel find_depthwise(int64_t size, int64_t stride, int64_t dilation) {
  if (dilation == 1 && stride <= 2 && size == 3) {
    return {stride == 1 ? slide_window<WeightedRun<3, 1>> : slide_window<WeightedRun<3, 2>>, 3};
  }
  if (dilation == 1 && stride <= 2 && size == 5) {
    return {stride == 1 ? slide_window<WeightedRun<5, 1>> : slide_window<WeightedRun<5, 2>>, 5};
  }
  return {slide_window<WeightedRun<1, 1>>, 1};
}

inline WindowKernel find_pool(ir::Reduction reduction) {
  return visit_reducer(reduction, []<typename Reducer>(Reducer) {
    return WindowKernel{slide_window<PooledTap<Reducer>>, 1};
  });
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
