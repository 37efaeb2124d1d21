// The matrix kernel for 8-bit integers, and the encoding of its lhs.
#pragma once

#include <cstring>
#include <type_traits>

#include "backend/cpu/microkernels/gemm.h"
#include "backend/cpu/microkernels/integers/dot.h"
#include "backend/cpu/microkernels/integers/rescale.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Dot>
struct IntegerArithmetic {
  using Gemm = IntegerPanelGemm;
  using Element = Word;
  using Register = WordVector;
  static constexpr int kSpareRegisters = Dot::kSpareRegisters;
  static constexpr bool kIsOneInstruction = kSpareRegisters == 0;
  static constexpr bool kIsByLane = HWY_ARCH_ARM_A64 && kIsOneInstruction;
  static constexpr bool kIsByPairs = kMultipliesSquares<Dot>;

  static HWY_INLINE WordVector start(const Gemm& /*gemm*/, int /*vector*/) { return splat_word(0); }
  static HWY_INLINE WordVector broadcast(Word word) { return splat_word(word); }
  static HWY_INLINE WordVector load(const Word* source) { return hn::LoadU(kWords, source); }
  static HWY_INLINE WordVector multiply_add(WordVector sums, WordVector lhs, WordVector rhs) {
    return Dot::add(sums, lhs, rhs);
  }
  template <int kLane>
  static HWY_INLINE void add_by_lane(WordVector& sums, WordVector lhs, WordVector rhs) {
    Dot::template add_by_lane<kLane>(sums, lhs, rhs);
  }
  static HWY_INLINE void add_square(WordVector& sums, WordVector lhs, WordVector rhs) {
    Dot::add_square(sums, lhs, rhs);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void store(const Tile<WordVector, kRows, kVectors>& sums, const Gemm& gemm,
                               int64_t first_row) {
    constexpr int64_t kStride = kVectors * kLanes;
    HWY_ALIGN std::array<Word, kRows * kStride> memory;
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      TREADLE_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        hn::Store(sums[vector][row], kWords, &memory[row * kStride + vector * kLanes]);
      }
    }
    store_sums<kVectors>(memory.data(), first_row, kRows, gemm);
  }

  /// One copy serves tiles of all heights, whose own code thus stays small.
  template <int kVectors>
  static HWY_NOINLINE void store_sums(const Word* sums, int64_t first_row, int64_t rows,
                                      const Gemm& gemm) {
    if (gemm.columns == kVectors * kLanes) {
      store_rows<kVectors>(sums, first_row, rows, gemm.destination, AllLanes{});
    } else {
      store_rows<kVectors>(sums, first_row, rows, gemm.destination,
                           FirstLanes(gemm.columns % kLanes));
    }
  }

 private:
  /// The last `kCount` columns of vectors of a tile, of which the very last has `Lanes`.
  template <int kCount, typename Lanes>
  class Columns {
   public:
    HWY_INLINE Columns(const IntegerDestination& destination, int64_t column, Lanes last_lanes)
        : rescale_(destination.rescale, column, own_lanes(last_lanes)),
          others_(destination, column + kLanes, last_lanes) {
      if constexpr (Dot::kEncoding != Encoding::centered) {
        const Correction& correction = destination.correction;
        shared_ = hn::Mul(splat_word(correction.lhs_zero), load(correction.column_sums + column));
        zeros_ = load(correction.rhs_zeros + column);
      }
    }

    HWY_INLINE void store(const IntegerDestination& destination, Rescale::Form form,
                          const Word* sums, int64_t row) const {
      WordVector x = hn::Load(kWords, sums);
      if constexpr (Dot::kEncoding != Encoding::centered) {
        x = hn::Sub(x, shared_);
        if (const std::int32_t* row_sums = destination.correction.row_sums) {
          x = hn::Sub(x, hn::Mul(splat_word(row_sums[row]), zeros_));
        }
      }
      rescale_.store(destination.rescale, form, x, row);
      if constexpr (kCount > 1) others_.store(destination, form, sums + kLanes, row);
    }

   private:
    struct None {
      HWY_INLINE None(const IntegerDestination& /*destination*/, int64_t /*column*/,
                      Lanes /*lanes*/) {}
    };
    using OwnLanes = std::conditional_t<kCount == 1, Lanes, AllLanes>;

    static HWY_INLINE OwnLanes own_lanes([[maybe_unused]] Lanes last_lanes) {
      if constexpr (kCount == 1) {
        return last_lanes;
      } else {
        return {};
      }
    }

    ColumnRescale<OwnLanes> rescale_;
    std::conditional_t<kCount == 1, None, Columns<kCount - 1, Lanes>> others_;
    WordVector shared_ = splat_word(0);
    WordVector zeros_ = splat_word(0);
  };

  template <int kVectors, typename Lanes>
  static HWY_INLINE void store_rows(const Word* sums, int64_t first_row, int64_t rows,
                                    const IntegerDestination destination, Lanes last_lanes) {
    const Columns<kVectors, Lanes> columns(destination, 0, last_lanes);
    const auto store_as = [&](Rescale::Form form) TREADLE_INLINED {
      for (int64_t row = first_row; row < first_row + rows; ++row, sums += kVectors * kLanes) {
        columns.store(destination, form, sums, row);
      }
    };
    const Rescale::Form form = destination.rescale.form;
    form == Rescale::Form::bytes ? store_as(Rescale::Form::bytes) : store_as(form);
  }
};

/// Encodes one span of every row, in the widest vectors that it fills. The last of them overlaps
/// the one before it.
template <typename Element, size_t kCount = HWY_LANES(Element)>
HWY_INLINE void encode_segment(const RowEncoding& encoding, KSpan k_span, Element* target) {
  constexpr auto kStep = static_cast<int64_t>(kCount);
  if constexpr (kCount > 1) {
    if (k_span.length < kStep) return encode_segment<Element, kCount / 2>(encoding, k_span, target);
  }
  const hn::CappedTag<Element, kCount> elements;
  const hn::Rebind<std::uint8_t, decltype(elements)> bytes;
  const int64_t last = k_span.length - kStep;
  for (const int64_t row_offset : encoding.row_offsets) {
    const std::uint8_t* source = encoding.source + row_offset + k_span.offset;
    const auto encode = [&](int64_t at) TREADLE_INLINED {
      const auto x = hn::Xor(hn::LoadU(bytes, source + at), hn::Set(bytes, encoding.flip));
      if constexpr (sizeof(Element) == 1) {
        hn::StoreU(x, bytes, target + at);
      } else {
        const auto zero_point = hn::Set(elements, encoding.zero_point);
        hn::StoreU(hn::Sub(hn::PromoteTo(elements, x), zero_point), elements, target + at);
      }
    };
    for (int64_t at = 0; at < last; at += kStep) encode(at);
    encode(last);
    target += encoding.row_words * (sizeof(Word) / sizeof(Element));
  }
}

template <typename Dot>
HWY_INLINE std::int32_t sum_of_bytes(const Word* words, int64_t count) {
  WordVector sums = splat_word(0);
  for_each_vector(count, [&](int64_t at, auto lanes) {
    sums = Dot::add(sums, load_words(lanes, words + at), splat_word(0x01010101));
  });
  return hn::GetLane(hn::SumOfLanes(kWords, sums));
}

template <typename Dot>
HWY_FLATTEN void encode_rows(const RowEncoding& shared) {
  constexpr bool kIsCentered = Dot::kEncoding == Encoding::centered;
  using Element = std::conditional_t<kIsCentered, std::int16_t, std::uint8_t>;
  const RowEncoding encoding = shared;  // No store can alias a local.
  const auto row = [&](size_t index) { return encoding.words + index * encoding.row_words; };
  for (size_t index = 0; !kIsCentered && index < encoding.row_offsets.size(); ++index) {
    std::memset(row(index + 1) - 1, 0, sizeof(Word));  // K may not fill it.
  }
  auto* target = reinterpret_cast<Element*>(encoding.words);
  for (const KSpan& k_span : encoding.k_spans) {
    encode_segment(encoding, k_span, target);
    target += k_span.length;
  }
  if (kIsCentered || encoding.row_sums == nullptr) return;
  for (size_t index = 0; index < encoding.row_offsets.size(); ++index) {
    encoding.row_sums[index] = sum_of_bytes<Dot>(row(index), encoding.row_words);
  }
}

template <typename Dot>
inline constexpr IntegerMultiplier kMultiplier = {
    Dot::kEncoding, max_tile_rows<IntegerArithmetic<Dot>>, encode_rows<Dot>,
    multiply_panel<IntegerArithmetic<Dot>>, kMultipliesSquares<Dot>};

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
