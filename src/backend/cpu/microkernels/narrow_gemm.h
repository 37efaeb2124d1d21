// Products of floats and of weights that have fewer bits. One row unpacks them in registers. More
// rows share a panel that is unpacked into the cache.
#pragma once

#include "backend/cpu/microkernels/float_gemm.h"
#include "half.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

inline constexpr int64_t kNarrowWidth = kMaxPanelVectors * kLanes;

/// One row is bound by memory, and the processor's own prefetching stops at the end of each page.
inline constexpr int64_t kBytesAhead = 4096;

using PanelRow = std::array<Vector, kMaxPanelVectors>;

template <typename Element>
HWY_INLINE void prefetch_ahead(const Element* row) {
  TREADLE_UNROLLED
  for (size_t at = 0; at < kNarrowWidth * sizeof(Element); at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(row) + kBytesAhead + at);
  }
}

template <size_t kVectors>
HWY_INLINE void store_row(const std::array<Vector, kVectors>& sums, int64_t row,
                          int64_t first_column, int64_t columns,
                          const FloatDestination& destination) {
  const auto& [output, stride, finish] = destination;
  TREADLE_UNROLLED
  for (size_t vector = 0; vector < kVectors; ++vector) {
    const int64_t column = first_column + static_cast<int64_t>(vector) * kLanes;
    if (column + kLanes <= columns) {
      finish_column<1>({sums[vector]}, 1, finish, row, column, AllLanes{}, output, stride);
    } else if (column < columns) {
      finish_column<1>({sums[vector]}, 1, finish, row, column, FirstLanes(columns - column), output,
                       stride);
    }
  }
}

template <typename Stored>
HWY_INLINE Vector load_widened(const Stored* source) {
  return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<Stored, Floats>(), source));
}

// Highway's portable conversion takes infinity and NaN for numbers.
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 || (HWY_ARCH_X86 && HWY_TARGET > HWY_AVX2)
HWY_INLINE Vector load_widened(const hwy::float16_t* source) {
  std::array<float, kLanes> lanes = {};
  for (float& lane : lanes) lane = static_cast<float>(*reinterpret_cast<const Half*>(source++));
  return AllLanes::load(lanes.data());
}
#endif

HWY_FLATTEN inline void widen_halves(const MatrixCopy& copy) {
  for (int64_t row = 0; row < copy.rows; ++row) {
    const Half* source = static_cast<const Half*>(copy.source) + row * copy.source_strides.row;
    float* target = static_cast<float*>(copy.target) + row * copy.target_strides.row;
    int64_t at = 0;
    for (; at + kLanes <= copy.columns; at += kLanes) {
      AllLanes::store(load_widened(reinterpret_cast<const hwy::float16_t*>(source + at)),
                      target + at);
    }
    for (; at < copy.columns; ++at) target[at] = static_cast<float>(source[at]);
  }
}

HWY_FLATTEN inline void round_to_halves(const MatrixCopy& copy) {
  for (int64_t row = 0; row < copy.rows; ++row) {
    const float* source = static_cast<const float*>(copy.source) + row * copy.source_strides.row;
    Half* target = static_cast<Half*>(copy.target) + row * copy.target_strides.row;
    int64_t at = 0;
    // Where the processor has no instruction for it, Highway would truncate.
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON)
    const hn::Rebind<hwy::float16_t, Floats> halves;
    for (; at + kLanes <= copy.columns; at += kLanes) {
      hn::StoreU(hn::DemoteTo(halves, AllLanes::load(source + at)), halves,
                 reinterpret_cast<hwy::float16_t*>(target + at));
    }
#endif
    for (; at < copy.columns; ++at) target[at] = Half(source[at]);
  }
}

template <typename Stored>
struct NarrowFloats {
  static HWY_FLATTEN void unpack(const NarrowPanel& panel, int64_t first, int64_t count,
                                 float* target) {
    const Stored* row = static_cast<const Stored*>(panel.codes) + first * kNarrowWidth;
    for (int64_t k = 0; k < count; ++k, row += kNarrowWidth) {
      for (int64_t at = 0; at < panel.columns; at += kLanes, target += kLanes) {
        AllLanes::store(load_widened(row + at), target);
      }
    }
  }

  static HWY_INLINE void add_product(PanelRow& sums, float factor, const Stored* row) {
    prefetch_ahead(row);
    TREADLE_UNROLLED
    for (int vector = 0; vector < kMaxPanelVectors; ++vector) {
      sums[vector] = hn::MulAdd(splat(factor), load_widened(row + vector * kLanes), sums[vector]);
    }
  }

  static HWY_FLATTEN void multiply_row(const NarrowPanel& panel, const float* lhs,
                                       const FloatDestination& destination) {
    const auto* rows = static_cast<const Stored*>(panel.codes);
    PanelRow even;
    even.fill(splat(0));
    PanelRow odd = even;
    int64_t k = 0;
    for (; k + 2 <= panel.k_size; k += 2) {
      add_product(even, lhs[k], rows + k * kNarrowWidth);
      add_product(odd, lhs[k + 1], rows + (k + 1) * kNarrowWidth);
    }
    if (k < panel.k_size) add_product(even, lhs[k], rows + k * kNarrowWidth);
    for_each_constant<kMaxPanelVectors>([&](auto at) { even[at] = hn::Add(even[at], odd[at]); });
    store_row(even, 0, 0, panel.columns, destination);
  }
};

template <int kBits>
struct NarrowIntegers {
  using Codes = hn::RebindToSigned<Floats>;
  static constexpr int kFields = 32 / kBits;

  /// With its highest bit inverted, a code is the signed number that it stands for.
  static HWY_INLINE hn::Vec<Codes> load(const std::int32_t* words) {
    constexpr auto kHighestBits = UINT32_MAX / ((1U << kBits) - 1) << (kBits - 1);
    return hn::Xor(hn::LoadU(Codes(), words),
                   hn::Set(Codes(), static_cast<std::int32_t>(kHighestBits)));
  }

  template <int kField>
  static HWY_INLINE Vector field(hn::Vec<Codes> words) {
    return hn::ConvertTo(kFloats,
                         hn::ShiftRight<32 - kBits>(hn::ShiftLeft<32 - kBits*(kField + 1)>(words)));
  }

  static HWY_FLATTEN void unpack(const NarrowPanel& panel, int64_t first, int64_t count,
                                 float* target) {
    const int64_t stride = round_up(panel.columns, kLanes);
    for (int64_t k = first; k < first + count; k += kFields, target += kFields * stride) {
      const auto* words =
          static_cast<const std::int32_t*>(panel.codes) + k / kFields * kNarrowWidth;
      const int64_t block = k / panel.block_size * kNarrowWidth;
      for (int64_t at = 0; at < stride; at += kLanes) {
        const auto codes = load(words + at);
        const Vector scale = AllLanes::load(panel.scales + block + at);
        const Vector offset =
            panel.offsets != nullptr ? AllLanes::load(panel.offsets + block + at) : splat(0);
        for_each_constant<kFields>([&](auto index) TREADLE_INLINED {
          AllLanes::store(hn::MulAdd(field<index>(codes), scale, offset),
                          target + index * stride + at);
        });
      }
    }
  }

  /// Neighbouring fields go to different sums, which hides the latency of adding to them.
  static HWY_INLINE void add_word(std::array<PanelRow, 2>& sums, const float* lhs,
                                  const std::int32_t* words) {
    prefetch_ahead(words);
    for_each_constant<kMaxPanelVectors>([&](auto vector) TREADLE_INLINED {
      const auto codes = load(words + vector * kLanes);
      for_each_constant<kFields>([&](auto index) TREADLE_INLINED {
        Vector& sum = sums[index % 2][vector];
        sum = hn::MulAdd(splat(lhs[index]), field<index>(codes), sum);
      });
    });
  }

  static HWY_INLINE void add_offsets(PanelRow& totals, std::span<const float> lhs,
                                     const float* offsets) {
    Vector sum = splat(0);
    for_each_vector(std::ssize(lhs),
                    [&](int64_t at, auto lanes) { sum = hn::Add(sum, lanes.load(&lhs[at])); });
    sum = hn::SumOfLanes(kFloats, sum);
    for_each_constant<kMaxPanelVectors>([&](auto vector) {
      totals[vector] = hn::MulAdd(sum, AllLanes::load(offsets + vector * kLanes), totals[vector]);
    });
  }

  static HWY_FLATTEN void multiply_row(const NarrowPanel& panel, const float* lhs,
                                       const FloatDestination& destination) {
    const auto* words = static_cast<const std::int32_t*>(panel.codes);
    PanelRow totals;
    totals.fill(splat(0));
    for (int64_t first = 0, block = 0; first < panel.k_size;
         first += panel.block_size, block += kNarrowWidth) {
      const int64_t end = std::min(first + panel.block_size, panel.k_size);
      std::array<PanelRow, 2> sums;
      for (PanelRow& row : sums) row.fill(splat(0));
      for (int64_t k = first; k < end; k += kFields, words += kNarrowWidth) {
        std::array<float, kFields> last;  // NOLINT(*-member-init): it is seldom used.
        if (HWY_UNLIKELY(k + kFields > end))
          std::fill(std::copy(lhs + k, lhs + end, last.begin()), last.end(), 0);
        add_word(sums, k + kFields > end ? last.data() : lhs + k, words);
      }
      prefetch_ahead(panel.scales + block);
      for_each_constant<kMaxPanelVectors>([&](auto vector) {
        const Vector scale = AllLanes::load(panel.scales + block + vector * kLanes);
        totals[vector] =
            hn::MulAdd(hn::Add(sums[0][vector], sums[1][vector]), scale, totals[vector]);
      });
      if (panel.offsets != nullptr)
        add_offsets(totals, {lhs + first, lhs + end}, panel.offsets + block);
    }
    store_row(totals, 0, 0, panel.columns, destination);
  }
};

template <typename Format>
inline constexpr NarrowKernels kNarrowKernels = {Format::unpack, Format::multiply_row};

inline NarrowKernels find_narrow(ir::NarrowMatrix::Format format) {
  using enum ir::NarrowMatrix::Format;
  switch (format) {
    case bits2: return kNarrowKernels<NarrowIntegers<2>>;
    case bits4: return kNarrowKernels<NarrowIntegers<4>>;
    case bits8: return kNarrowKernels<NarrowIntegers<8>>;
    case float16: return kNarrowKernels<NarrowFloats<hwy::float16_t>>;
    case bfloat16: break;
  }
  return kNarrowKernels<NarrowFloats<hwy::bfloat16_t>>;
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
