// What the kernels for 8-bit integers take, and the table of them. The rules of kernels.h hold.
#pragma once

#include <cstdint>
#include <span>

#include "backend/cpu/microkernels/kernels.h"

namespace treadle::cpu {

/// Two int16 or four bytes that follow each other along K; or one int32 sum.
using Word = std::int32_t;

/// A float for each column, or one for them all.
struct PerColumn {
  const float* data;
  bool repeats;
};

/// Where a matrix of int32 sums is stored, and how it is dequantised or requantised.
struct Rescale {
  enum class Form : std::uint8_t {
    sums,    ///< Nothing.
    floats,  ///< (sum + offset) * scale, and then `finish`.
    bytes,   ///< The same, rounded, plus `zero_point`. The finish is a clamp that makes this fit.
  };

  Form form;
  PerColumn offset;
  PerColumn scale;
  Finish finish;
  std::int32_t zero_point;
  void* output;
  int64_t stride;
};

/// How a product's kernel wants its operands.
enum class Encoding : std::uint8_t {
  centered,      ///< As int16, less their zero points.
  signed_bytes,  ///< Both as int8. The zero points are made up for afterwards.
  unsigned_lhs,  ///< The same, with the lhs as uint8.
};

constexpr int64_t elements_per_word(Encoding encoding) {
  return encoding == Encoding::centered ? 2 : 4;
}

/// Packs rows of bytes, each given as spans, into rows of words. Each byte has the bits of `flip`
/// inverted, and for Encoding::centered is then taken as unsigned, minus `zero_point`.
struct RowEncoding {
  const std::uint8_t* source;
  std::span<const int64_t> row_offsets;
  std::span<const KSpan> k_spans;
  std::uint8_t flip;
  std::int16_t zero_point;
  Word* words;
  int64_t row_words;
  std::int32_t* row_sums;  ///< Receives the sum of each row's encoded bytes, unless it is null.
};

/// The zero-point correction: two products that are subtracted from each sum.
struct Correction {
  std::int32_t lhs_zero = 0;
  const std::int32_t* column_sums = nullptr;  ///< Of the centered rhs.
  const std::int32_t* row_sums = nullptr;     ///< Null if `rhs_zeros` are all zero.
  const std::int32_t* rhs_zeros = nullptr;
};

struct IntegerDestination {
  Correction correction;  ///< Its lists for the columns are padded to whole vectors.
  Rescale rescale;
};

using IntegerPanelGemm = BasicPanelGemm<Word, IntegerDestination>;

/// The two products that an instruction adds up in 16 bits cannot saturate if their weights differ
/// in sign, or if the sum of those is no larger than this in size.
inline constexpr int kMaxSafePair = 128;

/// One way to multiply 8-bit matrices.
struct IntegerMultiplier {
  Encoding encoding;
  int (*tile_rows)(int vectors);
  void (*encode_rows)(const RowEncoding&);
  void (*multiply)(const IntegerPanelGemm&);

  /// Whether each two rows of its panels are interleaved, word by word. An odd last one is not.
  bool pairs_rows = false;
};

struct IntegerWindowEnds {
  std::int32_t zero_point;  ///< Of the input.
  Rescale rescale;
};

/// The input is int8 or uint8. Each weight is centered, in the low half of a word of its own.
using IntegerWindowRows = BasicWindowRows<std::uint8_t, Word, IntegerWindowEnds>;
using IntegerWindowKernel = BasicWindowKernel<IntegerWindowRows>;

struct Lookup {
  const std::uint8_t* table;  ///< Of 256 entries.
  const std::uint8_t* input;
  std::uint8_t* output;
  int64_t count;
};

/// (weights . bytes + offset) / 2^shift, with ties to even, plus the zero point, within the bounds.
struct FixedPointSum {
  std::array<std::uint8_t, 2> flips;  ///< The bits to invert in each byte, which is then unsigned.
  std::array<Word, 2> weights;
  Word offset;
  int shift;
  Word zero_point;
  Word low;
  Word high;
};

struct ByteSum {
  std::array<const std::uint8_t*, 2> inputs;
  std::uint8_t* output;
  int64_t count;
  FixedPointSum numbers;
};

/// Neighbouring floats of a row, rounded to int8 with a scale of their own. The bytes are ordered
/// so that each word meets one field from each byte of a word of codes.
struct RoundedGroup {
  static constexpr int64_t kSize = 32;

  std::array<Word, kSize / 4> words;
  Word correction;  ///< What makes up for the center of the codes, in a sum of products.
  float scale;
  float sum;  ///< Of the numbers that it stands for.
};

/// Products of such rows and a NarrowPanel of integers, whose blocks are whole groups.
struct RoundedMultiplier {
  void (*round)(const float* row, int64_t length, RoundedGroup* groups);
  void (*multiply)(const NarrowPanel&, const RoundedGroup* rows, int64_t row_count,
                   const FloatDestination&);
};

struct IntegerKernels {
  IntegerMultiplier multiplier;

  /// A quicker one, if there is any, for weights that keep within kMaxSafePair.
  const IntegerMultiplier* for_small_weights;

  IntegerWindowKernel (*depthwise)(DataType, SquareWindow);
  IntegerWindowKernel (*max_pool)(DataType, SquareWindow);

  /// Between float32 and an 8-bit type, with dense rows, by the rules of a cast.
  CopyKernel (*to_floats)(DataType);
  CopyKernel (*from_floats)(DataType);

  void (*look_up)(const Lookup&);
  void (*add)(const ByteSum&);

  /// For codes of 2, 4 and 8 bits. Null where the processor has no quick way.
  std::array<const RoundedMultiplier*, 3> rounded = {};
};

}  // namespace treadle::cpu
