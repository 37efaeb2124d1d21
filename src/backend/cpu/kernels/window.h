// Depthwise convolutions and pools: a few neighbouring pixels at a time, with channels in lanes.
#pragma once

#include <array>

#include "backend/cpu/kernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Enough independent sums to hide the latency of two multiply-add units.
inline constexpr int kWindowPixels = 8;

using PixelSums = std::array<Vector, kWindowPixels>;

/// Stands where a pool has its Reducer.
struct Weighted {
  static HWY_INLINE Vector identity() { return splat(0); }
};

/// The inputs that a run of `kLength` taps reads for one tile of outputs.
template <int kLength, int kStride>
struct Reach {
  static constexpr int kInputs = (kWindowPixels - 1) * kStride + kLength;

  int64_t offset;        ///< Of the first, in its line.
  int64_t step;          ///< From one to the next.
  std::uint32_t inside;  ///< A bit for each that is not padding.

  static HWY_INLINE Reach of(const WindowLine& line, const TapRun& run, int64_t first_output) {
    const int64_t first = first_output * line.stride + run.first_pixel;
    // Single taps share no inputs, so they step by the line's stride, whatever it is.
    const int64_t pixels = kLength == 1 ? line.stride : 1;
    const auto below = [&](int64_t end) {
      return (1U << std::clamp<int64_t>(ceil_divide(end - first, pixels), 0, kInputs)) - 1;
    };
    const bool is_all_inside = first >= 0 && first + (kInputs - 1) * pixels < line.input_width;
    return {first * line.channels, pixels * line.channels,
            is_all_inside ? ~0U : below(line.input_width) & ~below(0)};
  }
};

/// Each input is loaded once for all the outputs that it reaches.
template <typename Combine, int kLength, int kStride, typename Lanes>
HWY_INLINE void add_run(PixelSums& sums, const WindowLine& line, const TapRun& run,
                        Reach<kLength, kStride> reach, int64_t channel, Lanes lanes) {
  constexpr bool kIsWeighted = std::is_same_v<Combine, Weighted>;
  std::array<Vector, kLength> weights;
  if constexpr (kIsWeighted) {
    const float* weight = line.weights + run.weight_offset + channel;
    TREADLE_UNROLLED
    for (int tap = 0; tap < kLength; ++tap, advance(weight, line.channels)) {
      weights[tap] = lanes.load(weight);
    }
  }
  const float* source = line.input + (run.line_offset + reach.offset + channel);
  TREADLE_UNROLLED
  for (int input = 0; input < reach.kInputs; ++input) {
    conceal(reach.inside);
    if (HWY_UNLIKELY((reach.inside & 1U << input) == 0)) {
      advance(source, reach.step);
      continue;
    }
    const Vector x = lanes.load(source);
    advance(source, reach.step);
    TREADLE_UNROLLED
    for (int pixel = 0; pixel < kWindowPixels; ++pixel) {
      const int tap = input - pixel * kStride;
      if (tap < 0 || tap >= kLength) continue;
      if constexpr (kIsWeighted) {
        sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
      } else {
        sums[pixel] = Combine::combine(sums[pixel], x);
      }
    }
  }
}

template <typename Combine, int kLength, int kStride>
HWY_FLATTEN void slide_window(const WindowLine& shared) {
  using RunReach = Reach<kLength, kStride>;
  const WindowLine line = shared;  // Stores cannot change a copy.
  for (int64_t first = 0; first < line.output_width; first += kWindowPixels) {
    // Runs of several taps span the window's width, so they all reach the same pixels.
    const bool is_common = kLength > 1 && !line.runs.empty();
    const RunReach common = is_common ? RunReach::of(line, line.runs[0], first) : RunReach{};
    for_each_vector(line.channels, [&](int64_t channel, auto lanes) {
      PixelSums sums;
      TREADLE_UNROLLED
      for (int pixel = 0; pixel < kWindowPixels; ++pixel) sums[pixel] = Combine::identity();
      for (const TapRun& run : line.runs) {
        const RunReach reach = kLength > 1 ? common : RunReach::of(line, run, first);
        add_run<Combine>(sums, line, run, reach, channel, lanes);
      }
      finish_column<kWindowPixels>(sums, line.output_width - first, line.finish, first, channel,
                                   lanes, line.output, line.channels);
    });
  }
}

/// The kernel for any window.
template <typename Combine>
WindowKernel choose_window(WindowAxis /*axis*/) {
  return {slide_window<Combine, 1, 1>, 1};
}

/// A faster one, if the axis has one of these pairs of size and stride.
template <typename Combine, int kSize, int kStride, int... kOthers>
WindowKernel choose_window(WindowAxis axis) {
  if (axis.size == kSize && axis.stride == kStride && axis.dilation == 1) {
    return {slide_window<Combine, kSize, kStride>, kSize};
  }
  return choose_window<Combine, kOthers...>(axis);
}

inline WindowKernel find_depthwise(WindowAxis axis) {
  return choose_window<Weighted, 3, 1, 3, 2, 5, 1, 5, 2>(axis);
}

inline WindowKernel find_pool(ir::Reduction reduction, WindowAxis axis) {
  if (reduction == ir::Reduction::maximum) return choose_window<Maximum, 2, 2, 3, 2>(axis);
  return visit_reducer(reduction,
                       [&]<typename Reducer>(Reducer) { return choose_window<Reducer>(axis); });
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
