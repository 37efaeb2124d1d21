// The inner steps of integer products: each adds the dot products of two vectors' words to a third.
//
// Highway has few of these instructions, and none for the processors that need them most. As
// assembly they need no compiler flags, so one file of targets/ serves processors with and without
// them; and GCC, given the intrinsics, would copy each sum to another register in every iteration.
#pragma once

#include "backend/cpu/microkernels/integers/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

// `kSpareRegisters` are those that the step needs for itself.

template <typename Dot>
inline constexpr bool kMultipliesSquares = false;

/// Every processor can do this one.
struct DotOfPairs {
  static constexpr Encoding kEncoding = Encoding::centered;

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  static constexpr int kSpareRegisters = 1;
  static constexpr bool kHighHalvesAreFree = true;  ///< Whether `add_low` is just `add`.

  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    WordVector pairs;  // It may take an operand's register, which a full tile needs on AVX2.
    asm("vpmaddwd %[rhs], %[lhs], %[pairs]\n\t"
        "vpaddd %[pairs], %[sums], %[sums]"
        : [sums] "+v"(sums.raw), [pairs] "=v"(pairs.raw)
        : [lhs] "v"(lhs.raw), [rhs] "v"(rhs.raw));
    return sums;
  }

  /// The same, where the high half of each of `rhs`'s words is zero.
  static HWY_INLINE WordVector add_low(WordVector sums, WordVector lhs, WordVector rhs) {
    return add(sums, lhs, rhs);
  }
#elif HWY_ARCH_ARM_A64
  static constexpr int kSpareRegisters = 4;
  static constexpr bool kHighHalvesAreFree = false;

  /// All of `lhs`'s words are the same.
  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    const int16x4_t pair = vreinterpret_s16_s32(vget_low_s32(lhs.raw));
    const int32x4_t first = vmlal_lane_s16(sums.raw, vmovn_s32(rhs.raw), pair, 0);
    return WordVector(vmlal_lane_s16(first, vshrn_n_s32(rhs.raw, 16), pair, 1));
  }

  static HWY_INLINE WordVector add_low(WordVector sums, WordVector lhs, WordVector rhs) {
    return WordVector(vmlal_s16(sums.raw, vmovn_s32(lhs.raw), vmovn_s32(rhs.raw)));
  }
#else
  static constexpr int kSpareRegisters = 4;
  static constexpr bool kHighHalvesAreFree = false;

  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    const WordVector highs = hn::Mul(hn::ShiftRight<16>(lhs), hn::ShiftRight<16>(rhs));
    return hn::Add(add_low(sums, lhs, rhs), highs);
  }

  static HWY_INLINE WordVector add_low(WordVector sums, WordVector lhs, WordVector rhs) {
    const WordVector low_lhs = hn::ShiftRight<16>(hn::ShiftLeft<16>(lhs));
    return hn::Add(sums, hn::Mul(low_lhs, hn::ShiftRight<16>(hn::ShiftLeft<16>(rhs))));
  }
#endif
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// Three instructions for four products, where DotOfPairs takes four. The first adds neighbouring
/// products in 16 bits, so the result is exact only within kMaxSafePair.
struct DotOfSmallBytes {
  static constexpr Encoding kEncoding = Encoding::unsigned_lhs;
  static constexpr int kSpareRegisters = 2;

  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    WordVector pairs;
    asm("vpmaddubsw %[rhs], %[lhs], %[pairs]\n\t"
        "vpmaddwd %[ones], %[pairs], %[pairs]\n\t"
        "vpaddd %[pairs], %[sums], %[sums]"
        : [sums] "+v"(sums.raw), [pairs] "=&v"(pairs.raw)
        : [lhs] "v"(lhs.raw), [rhs] "v"(rhs.raw), [ones] "v"(splat_word(0x10001).raw));
    return sums;
  }
};

// AVX-VNNI is the same instruction in another encoding.
#if HWY_TARGET == HWY_AVX2
#define TREADLE_VPDPBUSD "%{vex%} vpdpbusd"
#else
#define TREADLE_VPDPBUSD "vpdpbusd"
#endif

/// For VNNI.
struct DotOfBytes {
  static constexpr Encoding kEncoding = Encoding::unsigned_lhs;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    asm(TREADLE_VPDPBUSD " %[rhs], %[lhs], %[sums]"
        : [sums] "+v"(sums.raw)
        : [lhs] "v"(lhs.raw), [rhs] "v"(rhs.raw));
    return sums;
  }
};
#elif HWY_ARCH_ARM_A64
#ifdef __ARM_FEATURE_DOTPROD
#define TREADLE_SDOT "sdot"
#else
#define TREADLE_SDOT ".arch armv8.2-a+dotprod\n\tsdot"
#endif

/// For NEON with the dot product extension.
struct DotOfBytes {
  static constexpr Encoding kEncoding = Encoding::signed_bytes;
  static constexpr int kSpareRegisters = 0;

  static HWY_INLINE WordVector add(WordVector sums, WordVector lhs, WordVector rhs) {
    asm(TREADLE_SDOT " %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(lhs.raw), "w"(rhs.raw));
    return sums;
  }

  template <int kLane>
  static HWY_INLINE void add_by_lane(WordVector& sums, WordVector lhs, WordVector rhs) {
    asm volatile(TREADLE_SDOT " %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sums.raw)
                 : "w"(rhs.raw), "w"(lhs.raw), "i"(kLane));
  }
};

#ifdef __ARM_FEATURE_MATMUL_INT8
#define TREADLE_SMMLA "smmla"
#else
#define TREADLE_SMMLA ".arch armv8.2-a+dotprod+i8mm\n\tsmmla"
#endif

/// For NEON with the 8-bit matrix extension too. See neon/by_pairs.h.
struct DotOfSquares : DotOfBytes {
  static HWY_INLINE void add_square(WordVector& sums, WordVector lhs, WordVector rhs) {
    asm volatile(TREADLE_SMMLA " %0.4s, %1.16b, %2.16b"
                 : "+w"(sums.raw)
                 : "w"(lhs.raw), "w"(rhs.raw));
  }
};

template <>
inline constexpr bool kMultipliesSquares<DotOfSquares> = true;
#endif

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
