// The 3x3 depthwise convolution of 8-bit integers with `sdot`. The three pixels of a column are
// interleaved, so that each channel has a word of them, and one instruction takes three taps.
#pragma once

#include "backend/cpu/microkernels/integers/integer_window.h"
#include "backend/cpu/microkernels/neon/byte_rescale.h"

#if HWY_ARCH_ARM_A64

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// For eight channels. The padding is read as the zero point, for which the sums start corrected.
template <typename Byte, int kStride>
class DotWindow {
 public:
  static constexpr int kSize = 3;
  static constexpr int64_t kChannels = 2 * kLanes;

  HWY_INLINE DotWindow(const IntegerWindowRows& image_rows, int64_t channel)
      : image_rows_(image_rows), channel_(channel), rescale_(image_rows.ends.rescale, channel) {
    const auto zero_point = static_cast<std::uint8_t>(image_rows.ends.zero_point);
    padding_ = WordVector(vreinterpretq_s32_u8(as_signed(vdupq_n_u8(zero_point))));
    WordVector low = splat_word(0);
    WordVector high = splat_word(0);
    for_each_constant<kSize>([&](auto tap) TREADLE_INLINED {
      weights_[tap] = interleaved(weights(0, tap), weights(1, tap), weights(2, tap), vdupq_n_u8(0));
      low = DotOfBytes::add(low, weights_[tap][0], padding_);
      high = DotOfBytes::add(high, weights_[tap][1], padding_);
    });
    start_ = {hn::Neg(low), hn::Neg(high)};
  }

  /// A weight less its zero point may not fit in an int8.
  HWY_INLINE bool has_small_weights() const { return vmaxvq_u16(shifted_weights_) < 256; }

  HWY_INLINE void slide_along(int64_t index) const {
    Cursor cursor = cursor_for(index);
    const int64_t stride = image_rows_.ends.rescale.stride;
    auto* target = static_cast<std::uint8_t*>(image_rows_.ends.rescale.output) + channel_ +
                   index * image_rows_.output_width * stride;
    const std::uint8_t* end = target + image_rows_.output_width * stride;

    // The columns take turns in these, so that none is ever moved.
    std::array<Column, kSize> ring;
    for_each_constant<kSize - kStride>([&](auto at) TREADLE_INLINED { ring[at] = next(cursor); });
    const auto step = [&](int oldest) TREADLE_INLINED {
      for_each_constant<kStride>([&](auto at) TREADLE_INLINED {
        ring[(oldest + kSize - kStride + at) % kSize] = next(cursor);
      });
      store(ring, oldest, target);
      target += stride;
      return target != end;
    };
    while (step(0) && step(kStride) && step(2 * kStride)) {
    }
  }

 private:
  using Column = std::array<WordVector, 2>;

  struct Cursor {
    std::array<const std::uint8_t*, kSize> rows;
    int64_t column;
  };

  static HWY_INLINE uint8x16_t as_signed(uint8x16_t x) {
    return std::is_signed_v<Byte> ? x : veorq_u8(x, vdupq_n_u8(0x80));
  }

  static HWY_INLINE uint8x16_t pixel_at(const std::uint8_t* source) {
    return as_signed(vcombine_u8(vld1_u8(source), vdup_n_u8(0)));
  }

  /// Takes the low half of each.
  static HWY_INLINE Column interleaved(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
    const uint8x16x2_t words = vzipq_u8(vzip1q_u8(a, c), vzip1q_u8(b, d));
    return {WordVector(vreinterpretq_s32_u8(words.val[0])),
            WordVector(vreinterpretq_s32_u8(words.val[1]))};
  }

  /// A row in the padding has no run. It reads the first row again, with weights of zero.
  HWY_INLINE uint8x16_t weights(size_t row, int tap) {
    if (row >= image_rows_.runs.size()) return vdupq_n_u8(0);
    const Word* words = image_rows_.weights + image_rows_.runs[row].weight_offset +
                        tap * image_rows_.channels + channel_;
    const uint16x8_t centered = vuzp1q_u16(vreinterpretq_u16_s32(vld1q_s32(words)),
                                           vreinterpretq_u16_s32(vld1q_s32(words + kLanes)));
    shifted_weights_ = vorrq_u16(shifted_weights_, vaddq_u16(centered, vdupq_n_u16(128)));
    return vuzp1q_u8(vreinterpretq_u8_u16(centered), vreinterpretq_u8_u16(centered));
  }

  HWY_INLINE Cursor cursor_for(int64_t index) const {
    const std::span<const TapRun> runs = image_rows_.runs;
    Cursor cursor{.column = runs[0].first_pixel};
    const int64_t start =
        index * image_rows_.row_step + cursor.column * image_rows_.channels + channel_;
    for_each_constant<kSize>([&](size_t row) TREADLE_INLINED {
      cursor.rows[row] = image_rows_.input + (start + runs[row < runs.size() ? row : 0].row_offset);
    });
    return cursor;
  }

  HWY_INLINE Column next(Cursor& cursor) const {
    Column column = {padding_, padding_};
    if (HWY_LIKELY(is_inside(cursor.column++, image_rows_.input_width))) {
      const uint8x16_t middle = pixel_at(cursor.rows[1]);
      column = interleaved(pixel_at(cursor.rows[0]), middle, pixel_at(cursor.rows[2]), middle);
    }
    for_each_constant<kSize>([&](auto row)
                                 TREADLE_INLINED { cursor.rows[row] += image_rows_.channels; });
    return column;
  }

  HWY_INLINE void store(const std::array<Column, kSize>& ring, int oldest,
                        std::uint8_t* target) const {
    Column sums = start_;
    for_each_constant<2>([&](auto half) TREADLE_INLINED {
      for_each_constant<kSize>([&](auto tap) TREADLE_INLINED {
        sums[half] =
            DotOfBytes::add(sums[half], ring[(oldest + tap) % kSize][half], weights_[tap][half]);
      });
      sums[half] = rescale_.steps(sums[half], half);
    });
    rescale_.store(sums, target);
  }

  const IntegerWindowRows& image_rows_;
  int64_t channel_;
  ByteRescale<2> rescale_;
  WordVector padding_;
  std::array<Column, kSize> weights_;
  uint16x8_t shifted_weights_ = vdupq_n_u16(0);  ///< The bits of all, each plus 128.
  Column start_;
};

template <typename Byte, int kStride>
HWY_FLATTEN int64_t slide_dot_windows(const IntegerWindowRows& shared) {
  using Window = DotWindow<Byte, kStride>;
  const IntegerWindowRows image_rows = shared;  // No store can alias a local.
  if (image_rows.ends.rescale.form != Rescale::Form::bytes) return 0;
  int64_t done = 0;
  for (; done + Window::kChannels <= image_rows.channels; done += Window::kChannels) {
    const Window window(image_rows, done);
    if (!window.has_small_weights()) break;
    for (int64_t index = 0; index < image_rows.count; ++index) window.slide_along(index);
  }
  return done;
}

/// The general kernel takes the channels that are left.
template <typename Byte, int kStride>
void depthwise_with_dots(const IntegerWindowRows& image_rows) {
  const int64_t done = slide_dot_windows<Byte, kStride>(image_rows);
  if (done < image_rows.channels) {
    slide_window_from<IntegerTaps<Byte, true>, 3, kStride>(image_rows, done);
  }
}

template <typename Byte>
IntegerWindowKernel choose_dot_depthwise(SquareWindow window) {
  if (window.size == 3 && window.stride == 1) return {depthwise_with_dots<Byte, 1>, 3};
  if (window.size == 3 && window.stride == 2) return {depthwise_with_dots<Byte, 2>, 3};
  return choose_depthwise<IntegerTaps<Byte, true>>(window);
}

inline IntegerWindowKernel find_dot_depthwise(DataType dtype, SquareWindow window) {
  return dtype == DataType::int8 ? choose_dot_depthwise<std::int8_t>(window)
                                 : choose_dot_depthwise<std::uint8_t>(window);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
