// Matrix products of floats and of 8-bit integers. A convolution is one too.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/cpu/ops/elementwise/formula.h"
#include "core/strided_loop.h"

namespace treadle::cpu {

/// A convolution's window along the first of its axes, where some of its taps may meet only
/// padding.
struct PaddedAxis {
  Dim input_size;
  Dim output_size;
  Dim padding_before;
  Dim rows_per_output;  ///< The rows of the lhs that share a position along the axis.
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t k_per_tap;

  /// The part of K outside which all of these rows are padding. It is never empty.
  Range needed_k(const Frame& frame, Range rows) const;
};

/// Where the elements of an lhs lie.
struct Lhs {
  Address address;
  SymbolicLoop rows;  ///< Gives where each row starts.
  /// The offset and the length of each KSpan. They are the same in each row, from its start.
  Sizes k_spans;
  std::optional<PaddedAxis> padded_axis = std::nullopt;

  Size row_count() const { return element_count(rows.shape); }
};

std::vector<KSpan> k_spans_from(const Integers& offsets_and_lengths);

/// An Lhs's rows, as a loop finds them.
class LhsRows {
 public:
  explicit LhsRows(const Lhs& lhs);

  struct Located {
    int64_t first;                     ///< Where the first starts, from the lhs's address.
    std::span<const int64_t> offsets;  ///< Where each starts, from the first.
  };

  /// Where some rows lie. Their offsets are written to `room`.
  Located locate(const Frame& frame, Range rows, std::span<int64_t> room) const;

 private:
  Dims shape_;
  Dims strides_;
};

/// One of several products of the same size: an entry of a batch, or a group of a convolution.
struct GemmInstance {
  int64_t lhs_offset = 0;
  int64_t rhs_index = 0;  ///< Among the matrices.
  int64_t output_row = 0;
  int64_t output_column = 0;
};

/// All of them. Each has its results below those of the one before, or else beside them.
class GemmInstances {
 public:
  /// `batch` has the strides of the lhs's offset and of the rhs's index.
  GemmInstances(const SymbolicLoop& batch, Size row_step, Size column_step);

  Dim count() const { return count_; }
  GemmInstance at(const Frame& frame, int64_t index) const;

 private:
  Dim count_;
  Dims shape_;
  Dims lhs_strides_;
  Dims rhs_strides_;
  Dim row_step_;
  Dim column_step_;
};

struct Gemm {
  Lhs lhs;
  Access rhs;  ///< With the matrices [K, columns] in its last two axes.

  /// How long the lhs's spans are at least, whatever the size of an image.
  Size k_span_length;
  GemmInstances instances;

  Size k_size() const { return rhs.view.shape.end()[-2]; }
  Size columns() const { return rhs.view.shape.back(); }
};

/// Roughly what all instances take, given what one row of one does.
Size gemm_cycles(const Gemm& gemm, Size row_cycles);

/// The first block of K takes the additions, later ones add to it, and the last is clamped.
FloatDestination for_k_block(FloatDestination whole, size_t k_block, size_t k_blocks);

ParallelLoop float_gemm_loop(Builder& builder, const Gemm& gemm, const Formula& formula);
ParallelLoop integer_gemm_loop(Builder& builder, const Group& group, const Gemm& gemm,
                               const Formula& formula);

/// Whether `fp16` is set, the processor has half arithmetic, and the product can gain by it safely.
bool suits_halves(Builder& builder, const Group& group, const Gemm& gemm);
ParallelLoop half_gemm_loop(Builder& builder, const Gemm& gemm, const Formula& formula);

/// For a MatMul's narrow weights. Returns its method.
std::string add_narrow_gemm(Builder& builder, const Gemm& gemm, const ir::NarrowMatrix& weights,
                            const Formula& formula);

/// Adds whichever of these suits the group. Returns `method`, with a note on any but plain floats.
std::string add_gemm(Builder& builder, const Group& group, const Gemm& gemm, const Formula& formula,
                     const std::string& method);

}  // namespace treadle::cpu
