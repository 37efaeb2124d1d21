// The matrix kernel for 8-bit integers, and the encoding of its left factor.
#pragma once

#include <utility>

#include "backend/cpu/kernels/dot.h"
#include "backend/cpu/kernels/product.h"
#include "backend/cpu/kernels/rescale.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Dot>
struct IntegerArithmetic {
  using Product = IntegerPanelProduct;
  using Element = Word;
  using Register = WordVector;
  static constexpr int kSpareRegisters = Dot::kSpareRegisters;

  static HWY_INLINE WordVector broadcast(Word word) { return splat_word(word); }
  static HWY_INLINE WordVector load(const Word* source) { return hn::LoadU(kWords, source); }
  static HWY_INLINE WordVector multiply_add(WordVector sums, WordVector left, WordVector right) {
    return Dot::add(sums, left, right);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void store(const Tile<WordVector, kRows, kVectors>& sums,
                               const Product& product, int64_t first_row) {
    constexpr int64_t kStride = kVectors * kLanes;
    HWY_ALIGN std::array<Word, kRows * kStride> memory;
    TREADLE_UNROLLED
    for (int vector = 0; vector < kVectors; ++vector) {
      TREADLE_UNROLLED
      for (int row = 0; row < kRows; ++row) {
        hn::Store(sums[vector][row], kWords, &memory[row * kStride + vector * kLanes]);
      }
    }
    store_sums<kStride>(memory.data(), first_row, kRows, product.columns, product.destination);
  }

 private:
  /// One column of vectors of a tile, with its Correction.
  template <int64_t kStride>
  struct Column {
    const Word* sums;
    const std::int32_t* row_sums = nullptr;
    WordVector shared = splat_word(0);
    WordVector zeros = splat_word(0);

    HWY_INLINE WordVector next() {
      const WordVector x = hn::Load(kWords, std::exchange(sums, sums + kStride));
      if constexpr (Dot::kEncoding == Encoding::centered) return x;
      if (row_sums == nullptr) return hn::Sub(x, shared);
      return hn::Sub(hn::Sub(x, shared), hn::Mul(splat_word(*row_sums++), zeros));
    }
  };

  /// One copy serves tiles of all heights, whose own code thus stays small.
  template <int64_t kStride>
  static HWY_NOINLINE HWY_FLATTEN void store_sums(const Word* sums, int64_t first_row, int64_t rows,
                                                  int64_t columns,
                                                  const IntegerDestination& destination) {
    const Correction correction = destination.correction;  // Stores cannot change a copy.
    const Rescale rescale = destination.rescale;
    for_each_vector(columns, [&](int64_t at, auto lanes) {
      Column<kStride> column{sums + at};
      if constexpr (Dot::kEncoding != Encoding::centered) {
        column.shared =
            hn::Mul(splat_word(correction.left_zero), load(correction.column_sums + at));
        column.zeros = load(correction.right_zeros + at);
        if (correction.row_sums != nullptr) column.row_sums = correction.row_sums + first_row;
      }
      rescale_column(rescale, first_row, rows, at, lanes, column);
    });
  }
};

/// Encodes bytes in the widest vectors that the run fills. The last overlaps the one before it.
template <typename Element, size_t kCount = HWY_LANES(Element)>
HWY_INLINE void encode_run(const std::uint8_t* source, int64_t length, const RowEncoding& encoding,
                           Element* target) {
  constexpr auto kStep = static_cast<int64_t>(kCount);
  if constexpr (kCount > 1) {
    if (length < kStep) return encode_run<Element, kCount / 2>(source, length, encoding, target);
  }
  const hn::CappedTag<Element, kCount> elements;
  const hn::Rebind<std::uint8_t, decltype(elements)> bytes;
  const auto encode = [&](int64_t at) {
    const auto x = hn::Xor(hn::LoadU(bytes, source + at), hn::Set(bytes, encoding.flip));
    if constexpr (sizeof(Element) == 1) {
      hn::StoreU(x, bytes, target + at);
    } else {
      const auto zero_point = hn::Set(elements, encoding.zero_point);
      hn::StoreU(hn::Sub(hn::PromoteTo(elements, x), zero_point), elements, target + at);
    }
  };
  for (int64_t at = 0; at < length - kStep; at += kStep) encode(at);
  encode(length - kStep);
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
  const RowEncoding encoding = shared;  // Stores cannot change a copy.
  Word* row = encoding.words;
  for (const int64_t row_offset : encoding.row_offsets) {
    std::memset(row + encoding.row_words - 1, 0, sizeof(Word));  // The depth may not fill it.
    auto* target = reinterpret_cast<Element*>(row);
    for (const auto [offset, length] : encoding.segments) {
      encode_run(encoding.source + row_offset + offset, length, encoding, target);
      target += length;
    }
    row += encoding.row_words;
  }
  if constexpr (!kIsCentered) {
    for (int64_t at = 0; encoding.row_sums != nullptr && at < std::ssize(encoding.row_offsets);
         ++at) {
      encoding.row_sums[at] =
          sum_of_bytes<Dot>(encoding.words + at * encoding.row_words, encoding.row_words);
    }
  }
}

template <typename Dot>
inline constexpr IntegerMultiplier kMultiplier = {
    Dot::kEncoding, most_tile_rows<IntegerArithmetic<Dot>>, encode_rows<Dot>,
    multiply_panel<IntegerArithmetic<Dot>>};

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
