// Products of block-quantised weights and of rows that are rounded to int8, for processors with an
// instruction that multiplies bytes.
#pragma once

#include "backend/cpu/microkernels/integers/dot.h"
#include "backend/cpu/microkernels/narrow_gemm.h"

#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// A group's products in 32 bits. Its codes are taken as unsigned, unless the instruction has no
/// such form.
struct WordSums {
  static constexpr bool kIsSigned = DotOfBytes::kEncoding == Encoding::signed_bytes;

  static HWY_INLINE WordVector start(Word correction) { return splat_word(correction); }
  static HWY_INLINE WordVector add(WordVector sums, WordVector codes, WordVector lhs) {
    return DotOfBytes::add(sums, codes, lhs);
  }
  static HWY_INLINE WordVector finish(WordVector sums, Word /*correction*/) { return sums; }
};

#if HWY_ARCH_X86
/// Without VNNI. For codes of up to four bits, a group's products fit in two sums of 16.
struct ShortSums {
  static constexpr bool kIsSigned = false;

  static HWY_INLINE WordVector start(Word /*correction*/) { return splat_word(0); }
  static HWY_INLINE WordVector add(WordVector sums, WordVector codes, WordVector lhs) {
    WordVector pairs;
    asm("vpmaddubsw %[lhs], %[codes], %[pairs]\n\t"
        "vpaddw %[pairs], %[sums], %[sums]"
        : [sums] "+v"(sums.raw), [pairs] "=&v"(pairs.raw)
        : [codes] "v"(codes.raw), [lhs] "v"(lhs.raw));
    return sums;
  }
  static HWY_INLINE WordVector finish(WordVector sums, Word correction) {
    return DotOfPairs::add(splat_word(correction), sums, splat_word(0x10001));
  }
};
#endif

template <typename Sums, int kBits>
class RoundedGemm {
 public:
  static HWY_FLATTEN void round(const float* row, int64_t length, RoundedGroup* groups) {
    for (; length >= kSize; length -= kSize, row += kSize) round_group(row, *groups++);
    if (length == 0) return;
    std::array<float, kSize> last = {};
    std::copy_n(row, length, last.data());
    round_group(last.data(), *groups);
  }

  static void multiply(const NarrowPanel& panel, const RoundedGroup* rows, int64_t row_count,
                       const FloatDestination& destination) {
    constexpr int kTallRows = kRegisters == 32 ? 6 : 3;
    int64_t row = 0;
    for (; row + kTallRows <= row_count; row += kTallRows) {
      multiply_rows<kTallRows, 2>(panel, rows, row, destination);
    }
    for (; row + 2 <= row_count; row += 2)
      multiply_rows<2, kMaxPanelVectors>(panel, rows, row, destination);
    if (row < row_count) multiply_rows<1, kMaxPanelVectors>(panel, rows, row, destination);
  }

 private:
  static constexpr int64_t kSize = RoundedGroup::kSize;
  static constexpr int kFields = 8 / kBits;  ///< In a byte.
  static constexpr int kGroupWords = kSize / 4 / kFields;
  static constexpr bool kIsCentered = Sums::kIsSigned && kBits == 8;

  /// For each 16 bytes, in which the fields of each word of codes come one after another.
  static constexpr std::array<std::int8_t, 16> kOrder = [] {
    std::array<std::int8_t, 16> order = {};
    for (int at = 0; at < 16; ++at) {
      const int within = at % (4 * kFields);
      order[at] = static_cast<std::int8_t>(at - within + within % 4 * kFields + within / 4);
    }
    return order;
  }();

  static HWY_INLINE void round_group(const float* numbers, RoundedGroup& group) {
    constexpr float kLargestStep = 127;
    Vector largest = splat(0);
    Vector not_finite = splat(0);
    for (int64_t at = 0; at < kSize; at += kLanes) {
      largest = hn::Max(largest, hn::Abs(AllLanes::load(numbers + at)));
      not_finite = hn::MulAdd(AllLanes::load(numbers + at), splat(0), not_finite);
    }
    // Beyond this the reciprocal would overflow.
    const float size = std::max(hn::GetLane(hn::MaxOfLanes(kFloats, largest)), 1e-36F);
    group.scale = size / kLargestStep + hn::GetLane(hn::SumOfLanes(kFloats, not_finite));

    const hn::Rebind<std::int8_t, Floats> lane_bytes;
    std::array<std::int8_t, kSize> bytes;  // NOLINT(*-member-init): filled next.
    WordVector total = splat_word(0);
    for (int64_t at = 0; at < kSize; at += kLanes) {
      const WordVector steps =
          hn::NearestInt(hn::Mul(AllLanes::load(numbers + at), splat(kLargestStep / size)));
      total = hn::Add(total, steps);
      hn::StoreU(hn::DemoteTo(lane_bytes, steps), lane_bytes, bytes.data() + at);
    }
    const hn::Full128<std::int8_t> sixteen;
    for (int64_t at = 0; at < kSize; at += 16) {
      const auto ordered = hn::TableLookupBytes(hn::LoadU(sixteen, bytes.data() + at),
                                                hn::LoadU(sixteen, kOrder.data()));
      hn::StoreU(ordered, sixteen, reinterpret_cast<std::int8_t*>(group.words.data()) + at);
    }
    const auto sum = static_cast<std::uint32_t>(hn::GetLane(hn::SumOfLanes(kWords, total)));
    group.correction = kIsCentered ? 0 : static_cast<Word>(-sum << (kBits - 1));
    group.sum = group.scale * static_cast<float>(static_cast<Word>(sum));
  }

  template <int kField>
  static HWY_INLINE WordVector field(WordVector words) {
    constexpr Word kEachByte = 0x01010101;
    if constexpr (kIsCentered) return hn::Xor(words, splat_word(~(kEachByte * 127)));
    if constexpr (kBits == 8) return words;
    return hn::And(hn::ShiftRight<kField * kBits>(words),
                   splat_word(kEachByte * ((1 << kBits % 8) - 1)));
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void add_group(Tile<WordVector, kRows, kVectors>& sums, const Word* codes,
                                   const RoundedGroup* groups, int64_t row_stride) {
    for_each_constant<kGroupWords>([&](auto word) TREADLE_INLINED {
      if constexpr (kRows == 1) prefetch_ahead(codes + word * kNarrowWidth);
      for_each_constant<kFields>([&](auto index) TREADLE_INLINED {
        std::array<WordVector, kVectors> fields;
        TREADLE_UNROLLED
        for (int vector = 0; vector < kVectors; ++vector) {
          fields[vector] =
              field<index>(hn::LoadU(kWords, codes + word * kNarrowWidth + vector * kLanes));
        }
        for_each_constant<kRows>([&](auto row) TREADLE_INLINED {
          const WordVector lhs = splat_word(groups[row * row_stride].words[word * kFields + index]);
          TREADLE_UNROLLED
          for (int vector = 0; vector < kVectors; ++vector) {
            sums[vector][row] = Sums::add(sums[vector][row], fields[vector], lhs);
          }
        });
      });
    });
  }

  template <int kRows, int kVectors>
  static HWY_FLATTEN HWY_NOINLINE void multiply_tile(const NarrowPanel& panel,
                                                     const RoundedGroup* rows, int64_t first_row,
                                                     int64_t column,
                                                     const FloatDestination& destination) {
    const int64_t group_count = ceil_divide(panel.k_size, kSize);
    const int64_t groups_per_block = panel.block_size / kSize;
    const RoundedGroup* groups = rows + first_row * group_count;
    const Word* codes = static_cast<const Word*>(panel.codes) + column;
    const auto for_each_sum = [](const auto& visit) TREADLE_INLINED {
      for_each_constant<kRows>([&](auto row) TREADLE_INLINED {
        for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED { visit(row, vector); });
      });
    };

    std::array<std::array<Vector, kVectors>, kRows> totals;
    for_each_sum([&](auto row, auto vector) { totals[row][vector] = splat(0); });
    int64_t block = column;
    for (int64_t group = 0, left = groups_per_block; group < group_count; ++group, ++groups) {
      const auto own = [&](int row) -> const RoundedGroup& { return groups[row * group_count]; };
      Tile<WordVector, kRows, kVectors> sums;
      for_each_sum(
          [&](auto row, auto vector) { sums[vector][row] = Sums::start(own(row).correction); });
      add_group<kRows, kVectors>(sums, codes + group * kGroupWords * kNarrowWidth, groups,
                                 group_count);

      if constexpr (kRows == 1) prefetch_ahead(panel.scales + block);
      for_each_sum([&](auto row, auto vector) {
        const Vector scale =
            hn::Mul(AllLanes::load(panel.scales + block + vector * kLanes), splat(own(row).scale));
        const Vector sum =
            hn::ConvertTo(kFloats, Sums::finish(sums[vector][row], own(row).correction));
        totals[row][vector] = hn::MulAdd(sum, scale, totals[row][vector]);
      });
      if (panel.offsets != nullptr) {
        for_each_sum([&](auto row, auto vector) {
          const Vector offset = AllLanes::load(panel.offsets + block + vector * kLanes);
          totals[row][vector] = hn::MulAdd(splat(own(row).sum), offset, totals[row][vector]);
        });
      }
      if (--left > 0) continue;
      block += kNarrowWidth;
      left = groups_per_block;
    }
    for_each_constant<kRows>([&](auto row) {
      store_row(totals[row], first_row + row, column, panel.columns, destination);
    });
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void multiply_rows(const NarrowPanel& panel, const RoundedGroup* rows,
                                       int64_t row, const FloatDestination& destination) {
    for (int64_t column = 0; column < panel.columns; column += kVectors * kLanes) {
      multiply_tile<kRows, kVectors>(panel, rows, row, column, destination);
    }
  }
};

template <typename Sums, int kBits>
inline constexpr RoundedMultiplier kRounded = {RoundedGemm<Sums, kBits>::round,
                                               RoundedGemm<Sums, kBits>::multiply};

/// `kernels` with those of these that `Sums` can compute.
template <typename Sums>
constexpr IntegerKernels with_rounding(IntegerKernels kernels) {
  kernels.rounded = {&kRounded<Sums, 2>, &kRounded<Sums, 4>};
  if constexpr (std::is_same_v<Sums, WordSums>) kernels.rounded[2] = &kRounded<Sums, 8>;
  return kernels;
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
