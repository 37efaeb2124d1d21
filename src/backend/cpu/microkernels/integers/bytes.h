// Vectors of int32, and bytes that are loaded into them, stored from them, added and looked up.
#pragma once

#include <cstring>
#include <limits>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

using Words = hn::RebindToSigned<Floats>;
using WordVector = hn::Vec<Words>;

inline constexpr Words kWords;

HWY_INLINE WordVector splat_word(Word word) { return hn::Set(kWords, word); }

/// Words are loaded and stored as floats, which keeps their bits.
template <typename Lanes>
HWY_INLINE WordVector load_words(Lanes lanes, const Word* source) {
  if constexpr (std::is_same_v<Lanes, AllLanes>) return hn::LoadU(kWords, source);
  return hn::BitCast(kWords, lanes.load(reinterpret_cast<const float*>(source)));
}

template <typename Lanes>
HWY_INLINE void store_words(Lanes lanes, WordVector x, Word* target) {
  if constexpr (std::is_same_v<Lanes, AllLanes>) return hn::StoreU(x, kWords, target);
  lanes.store(hn::BitCast(kFloats, x), reinterpret_cast<float*>(target));
}

/// Each byte, which is an int8 or a uint8 as `Byte` says, gets a lane of its own.
template <typename Byte>
HWY_INLINE WordVector load_bytes(AllLanes /*lanes*/, const void* source) {
  const hn::Rebind<Byte, Words> bytes;
  return hn::PromoteTo(kWords, hn::LoadU(bytes, static_cast<const Byte*>(source)));
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
template <typename Byte>
HWY_INLINE WordVector load_bytes(FirstLanes lanes, const void* source) {
  return hn::PromoteTo(kWords, hn::Vec128<Byte>{_mm_maskz_loadu_epi8(lanes.mask.raw, source)});
}

/// Stores the lowest byte of each lane.
HWY_INLINE void store_bytes(AllLanes /*lanes*/, WordVector x, void* target) {
  _mm_storeu_si128(static_cast<__m128i*>(target), _mm512_maskz_cvtepi32_epi8(0xffff, x.raw));
}

HWY_INLINE void store_bytes(FirstLanes lanes, WordVector x, void* target) {
  _mm512_mask_cvtepi32_storeu_epi8(target, lanes.mask.raw, x.raw);
}
#else
template <typename Byte>
HWY_NOINLINE WordVector load_bytes(FirstLanes lanes, const void* source) {
  std::array<Byte, kLanes> bytes = {};
  std::memcpy(bytes.data(), source, std::min(lanes.count, kLanes));
  return load_bytes<Byte>(AllLanes{}, bytes.data());
}

HWY_INLINE void store_bytes(AllLanes /*lanes*/, WordVector x, void* target) {
#if HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  // Highway permutes across the halves, which is slower on AMD's processors.
  const __m256i halves = _mm256_shuffle_epi8(x.raw, _mm256_set1_epi32(0x0c080400));
  _mm_storeu_si64(target, _mm_unpacklo_epi32(_mm256_castsi256_si128(halves),
                                             _mm256_extracti128_si256(halves, 1)));
#else
  const hn::Rebind<std::uint8_t, Words> bytes;
  const auto words = hn::BitCast(hn::RebindToUnsigned<Words>(), x);
  hn::StoreU(hn::TruncateTo(bytes, words), bytes, static_cast<std::uint8_t*>(target));
#endif
}

HWY_NOINLINE inline void store_bytes(FirstLanes lanes, WordVector x, void* target) {
  std::array<std::uint8_t, kLanes> bytes = {};
  store_bytes(AllLanes{}, x, bytes.data());
  std::memcpy(target, bytes.data(), std::min(lanes.count, kLanes));
}
#endif

/// A word whose lowest byte is that of the whole number nearest to `x`, which must be small.
HWY_INLINE WordVector nearest_byte(Vector x) {
  return hn::BitCast(kWords, hn::Add(x, splat(kRounder)));
}

template <typename Byte>
HWY_FLATTEN void bytes_to_floats(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;  // No store can alias a local.
  for (int64_t row = 0; row < copy.rows; ++row) {
    const Byte* source = static_cast<const Byte*>(copy.source) + row * copy.source_strides.row;
    float* target = static_cast<float*>(copy.target) + row * copy.target_strides.row;
    for_each_vector(copy.columns, [&](int64_t at, auto lanes) {
      lanes.store(hn::ConvertTo(kFloats, load_bytes<Byte>(lanes, source + at)), target + at);
    });
  }
}

template <typename Byte>
HWY_FLATTEN void floats_to_bytes(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;
  const Vector low = splat(std::numeric_limits<Byte>::min());
  const Vector high = splat(std::numeric_limits<Byte>::max());
  for (int64_t row = 0; row < copy.rows; ++row) {
    const float* source = static_cast<const float*>(copy.source) + row * copy.source_strides.row;
    Byte* target = static_cast<Byte*>(copy.target) + row * copy.target_strides.row;
    for_each_vector(copy.columns, [&](int64_t at, auto lanes) {
      const Vector x = lanes.load(source + at);
      const Vector number = hn::IfThenElseZero(hn::Eq(x, x), clamp(x, low, high));
      store_bytes(lanes, nearest_byte(hn::Trunc(number)), target + at);
    });
  }
}

/// Of a comparison's results, which are 0 or 1.
HWY_FLATTEN inline void floats_to_booleans(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;
  for (int64_t row = 0; row < copy.rows; ++row) {
    const float* source = static_cast<const float*>(copy.source) + row * copy.source_strides.row;
    std::byte* target = static_cast<std::byte*>(copy.target) + row * copy.target_strides.row;
    for_each_vector(copy.columns, [&](int64_t at, auto lanes) {
      store_bytes(lanes, nearest_byte(lanes.load(source + at)), target + at);
    });
  }
}

inline CopyKernel find_to_floats(DataType dtype) {
  return dtype == DataType::int8 ? bytes_to_floats<std::int8_t> : bytes_to_floats<std::uint8_t>;
}

inline CopyKernel find_from_floats(DataType dtype) {
  if (dtype == DataType::boolean) return floats_to_booleans;
  return dtype == DataType::int8 ? floats_to_bytes<std::int8_t> : floats_to_bytes<std::uint8_t>;
}

HWY_FLATTEN inline void add_bytes(const ByteSum& shared) {
  const ByteSum sum = shared;
  const FixedPointSum& numbers = sum.numbers;
  const WordVector below_half = splat_word((1 << (numbers.shift - 1)) - 1);
  for_each_vector(sum.count, [&](int64_t at, auto lanes) {
    const auto term = [&](size_t index) {
      const WordVector x = load_bytes<std::uint8_t>(lanes, sum.inputs[index] + at);
      return hn::Mul(hn::Xor(x, splat_word(numbers.flips[index])),
                     splat_word(numbers.weights[index]));
    };
    const WordVector total = hn::Add(hn::Add(term(0), term(1)), splat_word(numbers.offset));
    const WordVector is_odd = hn::And(hn::ShiftRightSame(total, numbers.shift), splat_word(1));
    const WordVector steps =
        hn::ShiftRightSame(hn::Add(hn::Add(total, below_half), is_odd), numbers.shift);
    const WordVector result = hn::Add(steps, splat_word(numbers.zero_point));
    store_bytes(lanes, hn::Clamp(result, splat_word(numbers.low), splat_word(numbers.high)),
                sum.output + at);
  });
}

/// A shuffle looks up in 16 entries, so each byte tries all 16 parts of the table.
HWY_FLATTEN inline void look_up(const Lookup& shared) {
  const Lookup lookup = shared;
  int64_t at = 0;
#if HWY_ARCH_ARM_A64
  // NEON's shuffle looks up in four vectors, and keeps a result whose index lies beyond them.
  constexpr int kPartSize = 64;
  std::array<uint8x16x4_t, 4> parts;
  for_each_constant<4>(
      [&](auto part) { parts[part] = vld1q_u8_x4(lookup.table + part * kPartSize); });
  for (; at + 16 <= lookup.count; at += 16) {
    uint8x16_t x = vld1q_u8(lookup.input + at);
    uint8x16_t result = x;
    for_each_constant<4>([&](auto part) {
      result = vqtbx4q_u8(result, parts[part], x);
      x = vsubq_u8(x, vdupq_n_u8(kPartSize));
    });
    vst1q_u8(lookup.output + at, result);
  }
#elif HWY_TARGET != HWY_SCALAR
  constexpr int kPartSize = 16;
  constexpr int64_t kBytes = HWY_LANES(std::uint8_t);
  const hn::ScalableTag<std::uint8_t> bytes;
  for (; at + kBytes <= lookup.count; at += kBytes) {
    const auto x = hn::LoadU(bytes, lookup.input + at);
    const auto entry = hn::And(x, hn::Set(bytes, kPartSize - 1));
    auto distance = hn::Xor(x, entry);
    auto result = x;
    for (int part = 0; part < 256; part += kPartSize) {
      const auto found = hn::TableLookupBytes(hn::LoadDup128(bytes, lookup.table + part), entry);
      result = hn::IfThenElse(hn::Eq(distance, hn::Zero(bytes)), found, result);
      distance = hn::Sub(distance, hn::Set(bytes, kPartSize));
    }
    hn::StoreU(result, bytes, lookup.output + at);
  }
#endif
  for (; at < lookup.count; ++at) lookup.output[at] = lookup.table[lookup.input[at]];
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
