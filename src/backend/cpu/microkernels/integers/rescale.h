// From int32 sums to what is stored.
#pragma once

#include "backend/cpu/microkernels/integers/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Lanes>
HWY_INLINE Vector load_columns(PerColumn x, int64_t column, Lanes lanes) {
  return x.repeats ? splat(*x.data) : lanes.load(x.data + column);
}

/// A Rescale, made ready for one column of vectors.
template <typename Lanes>
class ColumnRescale {
 public:
  HWY_INLINE ColumnRescale(const Rescale& rescale, int64_t column, Lanes lanes)
      : offset_(load_columns(rescale.offset, column, lanes)),
        scale_(load_columns(rescale.scale, column, lanes)),
        column_(column),
        lanes_(lanes) {}

  /// `form` is that of `rescale`. A caller that knows it saves the choice.
  HWY_INLINE void store(const Rescale& rescale, Rescale::Form form, WordVector sums,
                        int64_t row) const {
    const Finish& finish = rescale.finish;
    const int64_t at = row * rescale.stride + column_;
    Vector real = hn::Mul(hn::Add(hn::ConvertTo(kFloats, sums), offset_), scale_);
    if (HWY_LIKELY(form == Rescale::Form::bytes)) {
      const WordVector steps = nearest_byte(clamp(real, splat(finish.low), splat(finish.high)));
      store_bytes(lanes_, hn::Add(steps, splat_word(rescale.zero_point)),
                  static_cast<std::byte*>(rescale.output) + at);
    } else if (form == Rescale::Form::floats) {
      if (finish.bias != nullptr) real = hn::Add(real, lanes_.load(finish.bias + column_));
      if (finish.addend != nullptr) {
        real = hn::Add(real, lanes_.load(finish.addend + row * finish.addend_stride + column_));
      }
      lanes_.store(clamp(real, splat(finish.low), splat(finish.high)),
                   static_cast<float*>(rescale.output) + at);
    } else {
      store_words(lanes_, sums, static_cast<Word*>(rescale.output) + at);
    }
  }

 private:
  Vector offset_;
  Vector scale_;
  int64_t column_;
  Lanes lanes_;
};

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
