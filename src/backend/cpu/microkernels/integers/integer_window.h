// Depthwise convolutions and maximum pools of 8-bit integers, with a channel in each int32 lane.
#pragma once

#include "backend/cpu/microkernels/integers/dot.h"
#include "backend/cpu/microkernels/integers/rescale.h"
#include "backend/cpu/microkernels/neon/wide_integer_taps.h"
#include "backend/cpu/microkernels/window.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Byte, bool kIsWeighted>
struct IntegerTaps {
  using Row = IntegerWindowRows;
  using Register = WordVector;
  using Operand = WordVector;
  using Wide = std::conditional_t<kIsWeighted, WideIntegerTaps<Byte>, void>;
  static constexpr Byte kLeast = std::numeric_limits<Byte>::min();
  static constexpr bool kPairsRows = kIsWeighted && DotOfPairs::kHighHalvesAreFree;
  static constexpr auto kNeutral = repeated(static_cast<std::uint8_t>(kLeast));
  static constexpr auto kNoWeights = repeated(Word{0});

  template <typename Lanes>
  class Reader {
   public:
    HWY_INLINE Reader(const Row& image_rows, int64_t channel, Lanes lanes)
        : zero_point_(splat_word(image_rows.ends.zero_point)),
          weights_(kIsWeighted ? image_rows.weights + channel : nullptr),
          lanes_(lanes) {}

    HWY_INLINE WordVector start() const { return splat_word(kIsWeighted ? 0 : kLeast); }

    HWY_INLINE WordVector input(const std::uint8_t* source) const {
      const WordVector x = load_bytes<Byte>(lanes_, source);
      return kIsWeighted ? hn::Sub(x, zero_point_) : x;
    }

    HWY_INLINE WordVector paired_input(const std::uint8_t* first,
                                       const std::uint8_t* second) const {
      const WordVector x =
          paired(load_bytes<Byte>(lanes_, first), load_bytes<Byte>(lanes_, second));
      const hn::Repartition<std::conditional_t<kPairsRows, std::int16_t, Word>, Words> halves;
      const WordVector zero_points = paired(zero_point_, zero_point_);
      return hn::BitCast(kWords, hn::Sub(hn::BitCast(halves, x), hn::BitCast(halves, zero_points)));
    }

    HWY_INLINE WordVector weight(int64_t offset, bool counts) const {
      if (!kIsWeighted) return splat_word(0);
      return load_words(lanes_, counts ? weights_ + offset : kNoWeights.data());
    }

    static HWY_INLINE const std::uint8_t* neutral() { return kNeutral.data(); }

   private:
    WordVector zero_point_;
    const Word* weights_;
    Lanes lanes_;
  };

  /// The low halves of both, side by side.
  static HWY_INLINE WordVector paired(WordVector low, WordVector high) {
    return hn::OrAnd(hn::ShiftLeft<16>(high), low, splat_word(0xffff));
  }

  static HWY_INLINE WordVector combine(WordVector total, WordVector x, WordVector weight) {
    return kIsWeighted ? DotOfPairs::add_low(total, x, weight) : hn::Max(total, x);
  }

  template <typename Lanes>
  class Writer {
   public:
    HWY_INLINE Writer(const Row& image_rows, int64_t channel, Lanes lanes)
        : column_(image_rows.ends.rescale, channel, lanes) {}

    HWY_INLINE void store(const Row& image_rows, WordVector total, int64_t pixel) const {
      column_.store(image_rows.ends.rescale, image_rows.ends.rescale.form, total, pixel);
    }

   private:
    ColumnRescale<Lanes> column_;
  };
};

inline IntegerWindowKernel find_integer_depthwise(DataType dtype, SquareWindow window) {
  return dtype == DataType::int8 ? choose_depthwise<IntegerTaps<std::int8_t, true>>(window)
                                 : choose_depthwise<IntegerTaps<std::uint8_t, true>>(window);
}

inline IntegerWindowKernel find_integer_max_pool(DataType dtype, SquareWindow window) {
  return dtype == DataType::int8 ? choose_max_pool<IntegerTaps<std::int8_t, false>>(window)
                                 : choose_max_pool<IntegerTaps<std::uint8_t, false>>(window);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
