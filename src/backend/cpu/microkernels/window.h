// Depthwise convolutions and pools, a few rows at a time, with channels in the lanes.
//
// A Taps type says how inputs and weights are loaded and combined, and where the results go. With
// `kPairsRows`, one step takes two rows of a square window. `Wide` is void, or Taps that take two
// vectors of channels at once.
#pragma once

#include <array>
#include <type_traits>

#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// A square window that moves along a row, for one vector of channels. Its weights stay in
/// registers, and each column of the input is loaded once, for all the outputs that it reaches.
template <typename Taps, int kSize, int kStride, typename Lanes>
class RollingWindow {
 public:
  using Register = typename Taps::Register;
  using Operand = typename Taps::Operand;

  HWY_INLINE RollingWindow(const typename Taps::Row& image_rows, int64_t channel, Lanes lanes)
      : taps_(image_rows, channel, lanes),
        width_(image_rows.input_width),
        first_column_(image_rows.runs[0].first_pixel + kSize - kOpen * kStride) {
    const int64_t runs = std::ssize(image_rows.runs);
    for_each_constant<kSize>([&](auto row) TREADLE_INLINED {
      // A row in the padding reads the same neutral elements all along.
      const bool counts = row < runs;
      const TapRun& run = image_rows.runs[counts ? row : 0];
      steps_[row] = counts ? image_rows.channels : 0;
      const int64_t start = run.row_offset + first_column_ * image_rows.channels + channel;
      starts_[row] = counts ? image_rows.input + start : taps_.neutral();
      for_each_constant<kSize>([&](auto tap) TREADLE_INLINED {
        weights_[row][tap] = taps_.weight(run.weight_offset + tap * image_rows.channels, counts);
      });
    });
    if constexpr (Taps::kPairsRows) {
      for_each_constant<kSize / 2 * kSize>([&](auto at) TREADLE_INLINED {
        Operand& first = weights_[at / kSize * 2][at % kSize];
        first = Taps::paired(first, weights_[at / kSize * 2 + 1][at % kSize]);
      });
    }
  }

  /// Goes to the row whose input lies `offset` after the first one's.
  HWY_INLINE void begin_row(int64_t offset) {
    column_ = first_column_;
    for_each_constant<kSize>([&](auto row) TREADLE_INLINED {
      rows_[row] = starts_[row] + (steps_[row] == 0 ? 0 : offset);
    });
    for_each_constant<kOpen>([&](auto output) TREADLE_INLINED { open_[output] = taps_.start(); });
#pragma GCC unroll 1
    for (int early = 1; early < kOpen; ++early) next();  // These outputs come before the row.
  }

  /// Takes in the columns that complete an output.
  HWY_INLINE Register next() {
    for_each_constant<kStride>([&](auto step) TREADLE_INLINED {
      if (HWY_LIKELY(is_inside(column_, width_))) add_column<kSize - kStride + step>();
      ++column_;
      for_each_constant<kSize>([&](auto row) TREADLE_INLINED { rows_[row] += steps_[row]; });
    });
    const Register complete = open_[0];
    for_each_constant<kOpen - 1>([&](auto output)
                                     TREADLE_INLINED { open_[output] = open_[output + 1]; });
    open_[kOpen - 1] = taps_.start();
    return complete;
  }

 private:
  /// The outputs that are under way at a time.
  static constexpr int kOpen = ceil_divide(kSize, kStride);

  template <int kRow>
  HWY_INLINE Operand input() const {
    if constexpr (Taps::kPairsRows && kRow + 1 < kSize) {
      return taps_.paired_input(rows_[kRow], rows_[kRow + 1]);
    } else {
      return taps_.input(rows_[kRow]);
    }
  }

  /// `kTap` is the one that it meets for the oldest output.
  template <int kTap>
  HWY_INLINE void add_column() {
    constexpr int kRowStep = Taps::kPairsRows ? 2 : 1;
    for_each_constant<ceil_divide(kSize, kRowStep)>([&](auto step) TREADLE_INLINED {
      constexpr int kRow = step * kRowStep;
      const Operand x = held_in_register(input<kRow>());
      for_each_constant<kTap / kStride + 1>([&](auto output) TREADLE_INLINED {
        open_[output] = Taps::combine(open_[output], x, weights_[kRow][kTap - output * kStride]);
      });
    });
  }

  typename Taps::template Reader<Lanes> taps_;
  int64_t width_;
  int64_t first_column_;
  int64_t column_ = 0;
  std::array<decltype(Taps::Row::input), kSize> starts_;
  std::array<decltype(Taps::Row::input), kSize> rows_;
  std::array<int64_t, kSize> steps_;
  std::array<std::array<Operand, kSize>, kSize> weights_;
  std::array<Register, kOpen> open_;
};

/// Any window, tap by tap, for one vector of channels and a few outputs at a time.
template <typename Taps, typename Lanes>
class PlainWindow {
 public:
  using Register = typename Taps::Register;

  HWY_INLINE PlainWindow(const typename Taps::Row& image_rows, int64_t channel, Lanes lanes)
      : taps_(image_rows, channel, lanes),
        image_rows_(image_rows),
        start_(image_rows.input + channel) {}

  HWY_INLINE void begin_row(int64_t offset) {
    input_ = start_ + offset;
    output_ = 0;
  }

  HWY_INLINE Register next() {
    if (output_ % kBatch == 0) compute_batch();
    return batch_[output_++ % kBatch];
  }

 private:
  /// Enough independent sums to hide the latency of two multiply-add units.
  static constexpr size_t kBatch = 8;

  HWY_INLINE void compute_batch() {
    std::array<Register, kBatch> totals;
    for_each_constant<kBatch>([&](auto output) TREADLE_INLINED { totals[output] = taps_.start(); });
    const int64_t step = image_rows_.stride * image_rows_.channels;
    for (const TapRun& run : image_rows_.runs) {
      const auto weight = taps_.weight(run.weight_offset, true);
      int64_t column = static_cast<int64_t>(output_) * image_rows_.stride + run.first_pixel;
      const auto* source = input_ + (run.row_offset + column * image_rows_.channels);
      for_each_constant<kBatch>([&](auto output) TREADLE_INLINED {
        if (HWY_LIKELY(is_inside(column, image_rows_.input_width))) {
          totals[output] = Taps::combine(totals[output], taps_.input(source), weight);
        }
        column += image_rows_.stride;
        source += step;
      });
    }
    for_each_constant<kBatch>([&](auto output)
                                  TREADLE_INLINED { batch_[output] = totals[output]; });
  }

  typename Taps::template Reader<Lanes> taps_;
  RowGeometry image_rows_;
  decltype(Taps::Row::input) start_;
  decltype(Taps::Row::input) input_ = nullptr;
  size_t output_ = 0;
  std::array<Register, kBatch> batch_;
};

// x86 has too few registers for the loop over channels as well. With that around it, GCC keeps the
// innermost loop's counters in memory, which costs a Xeon a third more time.
#if HWY_ARCH_X86
#define TREADLE_APART_ON_X86 HWY_NOINLINE HWY_FLATTEN
#else
#define TREADLE_APART_ON_X86 HWY_INLINE
#endif

/// A size of zero stands for any window.
template <typename Taps, int kSize, int kStride, typename Lanes>
TREADLE_APART_ON_X86 void slide_over_channels(const typename Taps::Row& shared, int64_t channel,
                                              Lanes lanes) {
  const typename Taps::Row image_rows = shared;  // No store can alias a local.
  using Window = std::conditional_t<kSize == 0, PlainWindow<Taps, Lanes>,
                                    RollingWindow<Taps, kSize, kStride, Lanes>>;
  Window window(image_rows, channel, lanes);
  const typename Taps::template Writer<Lanes> writer(image_rows, channel, lanes);
  for (int64_t index = 0, pixel = 0; index < image_rows.count; ++index) {
    window.begin_row(index * image_rows.row_step);
    for (const int64_t end = pixel + image_rows.output_width; pixel < end; ++pixel) {
      writer.store(image_rows, window.next(), pixel);
    }
  }
}

template <typename Taps, int kSize, int kStride>
HWY_FLATTEN void slide_window_from(const typename Taps::Row& shared, int64_t first_channel) {
  const typename Taps::Row image_rows = shared;
  int64_t done = first_channel;
  if constexpr (!std::is_void_v<typename Taps::Wide>) {
    const int64_t end = Taps::Wide::suits(image_rows) ? image_rows.channels : 0;
    for (; done + 2 * kLanes <= end; done += 2 * kLanes) {
      slide_over_channels<typename Taps::Wide, kSize, kStride>(image_rows, done, AllLanes{});
    }
  }
  for_each_vector(image_rows.channels - done, [&](int64_t channel, auto lanes) {
    slide_over_channels<Taps, kSize, kStride>(image_rows, done + channel, lanes);
  });
}

template <typename Taps, int kSize, int kStride>
void slide_window(const typename Taps::Row& image_rows) {
  slide_window_from<Taps, kSize, kStride>(image_rows, 0);
}

template <typename Taps>
using KernelFor = BasicWindowKernel<typename Taps::Row>;

template <typename Taps>
KernelFor<Taps> choose_window(SquareWindow /*window*/) {
  return {slide_window<Taps, 0, 0>, 1};
}

/// A faster one, if the window has one of these pairs of size and stride.
template <typename Taps, int kSize, int kStride, int... kOthers>
KernelFor<Taps> choose_window(SquareWindow window) {
  if (window.size == kSize && window.stride == kStride) {
    return {slide_window<Taps, kSize, kStride>, kSize};
  }
  return choose_window<Taps, kOthers...>(window);
}

template <typename Taps>
KernelFor<Taps> choose_depthwise(SquareWindow window) {
  return choose_window<Taps, 3, 1, 3, 2, 5, 1, 5, 2>(window);
}

template <typename Taps>
KernelFor<Taps> choose_max_pool(SquareWindow window) {
  return choose_window<Taps, 2, 2, 3, 2, 3, 1>(window);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
