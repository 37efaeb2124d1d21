// Copying a matrix with any strides, and with vectors where they allow it.
#pragma once

#include <algorithm>
#include <cstring>

#include "backend/cpu/microkernels/vector.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// The part of a copy from this row and column on.
template <int64_t kBytes>
MatrixCopy part_of(MatrixCopy copy, int64_t row, int64_t column) {
  const auto offset = [&](MatrixStrides strides) {
    return (row * strides.row + column * strides.column) * kBytes;
  };
  copy.source = static_cast<const std::byte*>(copy.source) + offset(copy.source_strides);
  copy.target = static_cast<std::byte*>(copy.target) + offset(copy.target_strides);
  copy.rows -= row;
  copy.columns -= column;
  return copy;
}

template <int64_t kBytes>
void copy_elements(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;  // No store can alias a local.
  const bool is_dense = copy.source_strides.column == 1 && copy.target_strides.column == 1;
  for (int64_t row = 0; row < copy.rows; ++row) {
    if (is_dense) {
      const MatrixCopy line = part_of<kBytes>(copy, row, 0);
      std::memcpy(line.target, line.source, copy.columns * kBytes);
      continue;
    }
    for (int64_t column = 0; column < copy.columns; ++column) {
      const MatrixCopy element = part_of<kBytes>(copy, row, column);
      std::memcpy(element.target, element.source, kBytes);
    }
  }
}

/// Each row of the source is dense, or one element repeated.
template <bool kRepeatsOne>
HWY_FLATTEN void copy_word_rows(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;
  const auto copy_vector = [&](int64_t row, int64_t at, auto lanes) {
    const float* source = static_cast<const float*>(copy.source) + row * copy.source_strides.row;
    float* target = static_cast<float*>(copy.target) + row * copy.target_strides.row;
    lanes.store(kRepeatsOne ? splat(*source) : lanes.load(source + at), target + at);
  };
  if (copy.columns <= 3) {  // Some processors take long over a masked store.
    for (int64_t at = 0; at < copy.columns; ++at) {
#pragma GCC unroll 4
      for (int64_t row = 0; row < copy.rows; ++row) copy_vector(row, at, OneLane{});
    }
    return;
  }
  if (copy.columns <= 2 * kLanes) {  // A loop along such rows would cost more than it copies.
    return for_each_vector(copy.columns, [&](int64_t at, auto lanes) {
      for (int64_t row = 0; row < copy.rows; ++row) copy_vector(row, at, lanes);
    });
  }
  for (int64_t row = 0; row < copy.rows; ++row) {
    for_each_vector(copy.columns, [&](int64_t at, auto lanes) { copy_vector(row, at, lanes); });
  }
}

#if HWY_TARGET == HWY_SCALAR
inline void transpose_words(const MatrixCopy& copy) { copy_elements<4>(copy); }
#else
HWY_INLINE void transpose_4x4(const float* source, int64_t source_stride, float* target,
                              int64_t target_stride) {
  const hn::Full128<float> four;
  const auto load = [&](int64_t line) { return hn::LoadU(four, source + line * source_stride); };
  const auto low01 = hn::InterleaveLower(four, load(0), load(1));
  const auto low23 = hn::InterleaveLower(four, load(2), load(3));
  const auto high01 = hn::InterleaveUpper(four, load(0), load(1));
  const auto high23 = hn::InterleaveUpper(four, load(2), load(3));
  hn::StoreU(hn::ConcatLowerLower(four, low23, low01), four, target);
  hn::StoreU(hn::ConcatUpperUpper(four, low23, low01), four, target + target_stride);
  hn::StoreU(hn::ConcatLowerLower(four, high23, high01), four, target + 2 * target_stride);
  hn::StoreU(hn::ConcatUpperUpper(four, high23, high01), four, target + 3 * target_stride);
}

/// Three planes become pixels, as a picture's colours do.
inline void interleave_three(const MatrixCopy& copy) {
  const auto* source = static_cast<const float*>(copy.source);
  const int64_t plane = copy.source_strides.column;
  int64_t row = 0;
  for (; row + kLanes <= copy.rows; row += kLanes) {
    hn::StoreInterleaved3(AllLanes::load(source + row), AllLanes::load(source + plane + row),
                          AllLanes::load(source + 2 * plane + row), kFloats,
                          static_cast<float*>(copy.target) + 3 * row);
  }
  if (row < copy.rows) copy_elements<4>(part_of<4>(copy, row, 0));
}

/// The source's columns are dense, and the target's rows. Where a size is no multiple of four, the
/// last blocks overlap those before them.
inline void transpose_words(const MatrixCopy& shared) {
  const MatrixCopy copy = shared;
  if (copy.columns == 3 && copy.target_strides.row == 3) return interleave_three(copy);
  if (copy.rows < 4 || copy.columns < 4) return copy_elements<4>(copy);
  constexpr int64_t kStrip = 16;  // So that each cache line of the target is written in one go.
  for (int64_t strip = 0; strip < copy.columns; strip += kStrip) {
    for (int64_t row = 0; row < copy.rows; row += 4) {
      for (int64_t column = strip; column < std::min(strip + kStrip, copy.columns); column += 4) {
        const MatrixCopy block =
            part_of<4>(copy, std::min(row, copy.rows - 4), std::min(column, copy.columns - 4));
        transpose_4x4(static_cast<const float*>(block.source), copy.source_strides.column,
                      static_cast<float*>(block.target), copy.target_strides.row);
      }
    }
  }
}
#endif

/// Elements of four bytes are copied as floats, which keeps their bits.
inline void copy_words(const MatrixCopy& copy) {
  const auto [row_stride, column_stride] = copy.source_strides;
  if (copy.target_strides.column != 1) return copy_elements<4>(copy);
  if (column_stride == 0) return copy_word_rows<true>(copy);
  if (column_stride == 1) return copy_word_rows<false>(copy);
  return row_stride == 1 ? transpose_words(copy) : copy_elements<4>(copy);
}

inline CopyKernel find_copy(size_t element_bytes) {
  switch (element_bytes) {
    case 1: return copy_elements<1>;
    case 2: return copy_elements<2>;
    case 4: return copy_words;
    default: return copy_elements<8>;
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
