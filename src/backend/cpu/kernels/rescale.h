// From int32 sums to what is stored.
#pragma once

#include "backend/cpu/kernels/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Stores one column of vectors, each of which `sums.next()` gives. The form is looked at for each,
/// which costs less than three copies of the caller's loop would.
template <typename Lanes, typename Sums>
HWY_INLINE void rescale_column(const Rescale& rescale, int64_t first_row, int64_t rows,
                               int64_t column, Lanes lanes, Sums& sums) {
  const auto load = [&](PerColumn x) {
    return x.repeats ? splat(*x.data) : lanes.load(x.data + column);
  };
  const Finish& finish = rescale.finish;
  const Vector offset = load(rescale.offset);
  const Vector scale = load(rescale.scale);
  const Vector low = splat(finish.low);
  const Vector high = splat(finish.high);
  const WordVector zero_point = splat_word(rescale.zero_point);
  int64_t at = first_row * rescale.stride + column;
  for (int64_t row = first_row; row < first_row + rows; ++row, at += rescale.stride) {
    const WordVector sum = sums.next();
    Vector real = hn::Mul(hn::Add(hn::ConvertTo(kFloats, sum), offset), scale);
    if (HWY_LIKELY(rescale.form == Rescale::Form::bytes)) {
      store_bytes(lanes, hn::Add(nearest_byte(clamp(real, low, high)), zero_point),
                  static_cast<std::byte*>(rescale.output) + at);
    } else if (rescale.form == Rescale::Form::floats) {
      if (finish.bias != nullptr) real = hn::Add(real, lanes.load(finish.bias + column));
      if (finish.addend != nullptr) {
        real = hn::Add(real, lanes.load(finish.addend + row * finish.addend_stride + column));
      }
      lanes.store(clamp(real, low, high), static_cast<float*>(rescale.output) + at);
    } else {
      store_words(lanes, sum, static_cast<Word*>(rescale.output) + at);
    }
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
