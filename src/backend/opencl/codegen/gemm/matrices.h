// Seeing a convolution or a MatMul as a batch of matrix products, and packing its weights.
#pragma once

#include <optional>

#include "backend/opencl/codegen/gemm/tiling.h"
#include "backend/opencl/codegen/generate.h"
#include "core/strided_loop.h"

namespace treadle::opencl {

/// So few rows make a product wait for its weights, whatever the precision of its input.
inline constexpr int64_t kFewRows = 8;

/// Tensor cores' operands are copied in chunks of this many bytes along K.
inline constexpr int64_t kChunkBytes = 16;

inline int64_t elements_in_chunk(DataType dtype) {
  return kChunkBytes / static_cast<int64_t>(size_of(dtype));
}

/// Constant matrices, one after another.
struct Matrices {
  ir::ConstantPointer constant;
  int64_t k_size;
  int64_t columns;
  bool is_by_columns;  ///< Whether each is [columns, K], as filters are.

  int64_t count() const { return constant->type.size() / (k_size * columns); }

  /// As [count * K, columns], or with `by_columns` as [count * columns, K]. Each row has zeros up
  /// to a multiple of `multiple` elements.
  Location packed(bool by_columns, int64_t multiple) const;

  /// Of bytes: as word_operands.cl has them.
  Location packed_in_words() const;
};

/// A matrix is a picture with a 1x1 window, and a convolution's groups are its batch.
struct Gemm {
  GemmShape size;
  ir::Window window;
  Location input_location;
  ir::View input;  ///< The first of the batch, as [images, spatial..., channels].
  Sizes output;    ///< Of that rank too.

  /// The rhs, if it is constant, in the precision in which it is to be stored.
  std::optional<Matrices> constant_weights;
  /// The rhs otherwise: the first matrix of the batch, as [K, columns].
  Location weights;
  ir::View weights_view;

  /// The batch's axes, and the strides along them of the input, the weights and the output. Those
  /// of constant weights count whole matrices.
  SymbolicLoop batch;
  Size output_row_stride;

  /// Makes the input one image of one line, on which the window's coordinates cost nothing.
  void use_rows(const ir::View& matrix);

  /// Whether it is one product of a dense matrix and constant weights.
  bool is_dense_layer() const;

  /// Whether all of the batch is in aligned vectors along the last axis of its view.
  bool is_lhs_in_vectors(int64_t width = 4) const;
  bool is_rhs_in_vectors(const ir::View& view, int64_t width = 4) const;
};

/// The task's anchor is a Conv or a MatMul.
Gemm gemm_of(const Task& task);

/// The bit that turns a byte of that type into an int8, and the number that then becomes 0.
inline int flip_to_int8(DataType dtype) { return dtype == DataType::uint8 ? 0x80 : 0; }

/// Whether the zero points of an integer gemm's weights are 0 once those are int8.
bool is_symmetric(const Task& task);

/// The type in which tensor cores take the lhs, and a rhs of floats.
DataType tensor_core_operand(const Gemm& gemm, const Task& task);

/// Whether an operand is stored as tensor cores take it, and so needs only to be copied.
bool is_lhs_in_chunks(const Gemm& gemm, const Task& task);
bool is_rhs_in_chunks(const Gemm& gemm, const Task& task);

}  // namespace treadle::opencl
