// Depthwise convolutions and pools of floats.
#pragma once

#include "backend/cpu/microkernels/window.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Reducer, bool kIsWeighted = false>
struct FloatTaps {
  using Row = WindowRows;
  using Register = Vector;
  using Operand = Vector;
  using Wide = void;
  static constexpr bool kPairsRows = false;
  static constexpr auto kNeutral = repeated(Reducer::kIdentity);

  template <typename Lanes>
  class Reader {
   public:
    HWY_INLINE Reader(const Row& image_rows, int64_t channel, Lanes lanes)
        : weights_(kIsWeighted ? image_rows.weights + channel : nullptr), lanes_(lanes) {}

    HWY_INLINE Vector start() const { return Reducer::identity(); }
    HWY_INLINE Vector input(const float* source) const { return lanes_.load(source); }

    HWY_INLINE Vector weight(int64_t offset, bool counts) const {
      return kIsWeighted ? lanes_.load(counts ? weights_ + offset : neutral()) : splat(0);
    }

    static HWY_INLINE const float* neutral() { return kNeutral.data(); }

   private:
    const float* weights_;
    Lanes lanes_;
  };

  static HWY_INLINE Vector combine(Vector total, Vector x, Vector weight) {
    return kIsWeighted ? hn::MulAdd(x, weight, total) : Reducer::combine(total, x);
  }

  template <typename Lanes>
  class Writer {
   public:
    HWY_INLINE Writer(const Row& image_rows, int64_t channel, Lanes lanes)
        : bias_(image_rows.ends.finish.bias ? lanes.load(image_rows.ends.finish.bias + channel)
                                            : splat(0)),
          channel_(channel),
          lanes_(lanes) {}

    HWY_INLINE void store(const Row& image_rows, Vector total, int64_t pixel) const {
      const auto& [output, stride, finish] = image_rows.ends;
      Vector result = hn::Add(total, bias_);
      if (HWY_UNLIKELY(finish.addend != nullptr)) {
        // Else GCC steps a pointer for this in every row, and so spills the loop's own counters.
        int64_t row = pixel;
        conceal(row);
        const float* addend = finish.addend + row * finish.addend_stride + channel_;
        result = hn::Add(result, lanes_.load(addend));
      }
      lanes_.store(clamp(result, splat(finish.low), splat(finish.high)),
                   output + pixel * stride + channel_);
    }

   private:
    Vector bias_;
    int64_t channel_;
    Lanes lanes_;
  };
};

inline WindowKernel find_depthwise(SquareWindow window) {
  return choose_depthwise<FloatTaps<Sum, true>>(window);
}

inline WindowKernel find_pool(ir::Reduction reduction, SquareWindow window) {
  if (reduction == ir::Reduction::maximum) return choose_max_pool<FloatTaps<Maximum>>(window);
  return visit_reducer(reduction, [&]<typename Reducer>(Reducer) {
    return choose_window<FloatTaps<Reducer>>(window);
  });
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
