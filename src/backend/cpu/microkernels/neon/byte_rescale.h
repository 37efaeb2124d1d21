// From int32 sums to bytes on NEON, which narrows with saturation. So the clamp, and all that
// follows it, take one instruction for up to four vectors.
#pragma once

#include <array>
#include <cstring>

#include "backend/cpu/microkernels/integers/rescale.h"

#if HWY_ARCH_ARM_A64

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// A Rescale of the form `bytes`, made ready for a few whole vectors that lie side by side.
template <int kVectors>
class ByteRescale {
 public:
  using Line = std::array<WordVector, kVectors>;

  HWY_INLINE ByteRescale(const Rescale& rescale, int64_t column) {
    for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED {
      offsets_[vector] = load_columns(rescale.offset, column + vector * kLanes, AllLanes{});
      scales_[vector] = load_columns(rescale.scale, column + vector * kLanes, AllLanes{});
    });
    const Word high = vcvtns_s32_f32(rescale.finish.high);
    const Word low = std::min(vcvtns_s32_f32(rescale.finish.low), high);
    low_ = vdupq_n_s16(static_cast<std::int16_t>(low));
    range_ = vdupq_n_u8(static_cast<std::uint8_t>(high - low));
    lowest_byte_ = vdupq_n_u8(static_cast<std::uint8_t>(low + rescale.zero_point));
  }

  /// The steps from the zero point, before the clamp.
  HWY_INLINE WordVector steps(WordVector sums, int vector) const {
    const Vector real = hn::Add(hn::ConvertTo(kFloats, sums), offsets_[vector]);
    return WordVector(vcvtnq_s32_f32(hn::Mul(real, scales_[vector]).raw));
  }

  HWY_INLINE void store(const Line& steps, std::uint8_t* target) const {
    const uint8x8_t first = vqmovun_s16(above_low<0>(steps));
    if constexpr (kVectors <= 2) {
      const uint8x8_t bytes =
          vadd_u8(vmin_u8(first, vget_low_u8(range_)), vget_low_u8(lowest_byte_));
      std::memcpy(target, &bytes, kVectors * kLanes);
    } else {
      const uint8x16_t all = vqmovun_high_s16(first, above_low<2>(steps));
      const uint8x16_t bytes = vaddq_u8(vminq_u8(all, range_), lowest_byte_);
      std::memcpy(target, &bytes, kVectors * kLanes);
    }
  }

 private:
  /// Of two vectors, or of the last one twice.
  template <int kFirst>
  HWY_INLINE int16x8_t above_low(const Line& steps) const {
    const WordVector second = steps[std::min(kFirst + 1, kVectors - 1)];
    return vqsubq_s16(vqmovn_high_s32(vqmovn_s32(steps[kFirst].raw), second.raw), low_);
  }

  std::array<Vector, kVectors> offsets_;
  std::array<Vector, kVectors> scales_;
  int16x8_t low_;
  uint8x16_t range_;
  uint8x16_t lowest_byte_;
};

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
