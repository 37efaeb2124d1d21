#include "ir/ops/nn/block_quantization.h"

#include <bit>
#include <cstring>

#include "core/error.h"
#include "core/memory/host_memory.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"

namespace treadle::ir {
namespace {

using Format = NarrowMatrix::Format;

/// Of a row that is one block. It is whole words in any format, and what CPUs round to 8 bits.
constexpr int64_t kLoneBlockMultiple = 32;

/// [rows, length] from codes [rows, at least length], and from parameters for each block.
Value scale_blocks(const Value& codes, const BlockQuantized& matrix) {
  const Size rows = codes.size(0);
  const int64_t block_size = std::min(matrix.block_size, matrix.length);
  const int64_t blocks = ceil_divide(matrix.length, block_size);
  const auto per_block = [](const Value& x) {
    return unsqueeze(with_rank(cast(x, DataType::float32), 2), {2});
  };
  const Value whole = pad_axis(codes, 1, 0, blocks * block_size - codes.size(1));
  Value real = cast(reshape(whole, {rows, blocks, block_size}), DataType::float32);
  if (matrix.zero_points) {
    real = real - per_block(matrix.zero_points);
  } else if (matrix.is_packed) {
    real = real - (1 << (matrix.bits - 1));
  }
  real = real * per_block(matrix.scales);
  if (matrix.offsets) real = real + per_block(matrix.offsets);
  return slice(reshape(real, {rows, blocks * block_size}), 1, 0, matrix.length);
}

/// The same bytes under another type. They are copied only if they are not aligned for it.
Tensor retyped(const Tensor& tensor, const TensorType& type) {
  if (reinterpret_cast<std::uintptr_t>(tensor.data()) % size_of(type.dtype) != 0) {
    return copy_to_tensor(type.dtype, type.shape, tensor.data());
  }
  const auto owner = std::make_shared<Tensor>(tensor);
  return Tensor::view(type.dtype, type.shape, owner->data(), owner);
}

ConstantPointer as_words(const ConstantPointer& bytes, const TensorType& type) {
  Constant words{type, hash_of("words", bytes->key), [=] { return retyped(bytes->load(), type); }};
  if (bytes->replace_source) {
    words.replace_source = [bytes](const ConstantLoader& load) {
      bytes->replace_source([load, own = bytes->type] { return retyped(load(), own); });
    };
  }
  return std::make_shared<Constant>(std::move(words));
}

/// Signed codes move up by half their range.
ConstantPointer packed_into_words(const ConstantPointer& codes, const NarrowMatrix& matrix) {
  const TensorType type{DataType::uint32, {matrix.rows, matrix.words()}};
  const auto shift = static_cast<int>(is_signed_integer(codes->type.dtype) ? matrix.center() : 0);
  const auto load = [=, length = matrix.length, bits = matrix.bits()] {
    const Tensor source = codes->load();
    const auto* code = static_cast<const std::uint8_t*>(source.data());
    Tensor words(type.dtype, type.shape);
    for (int64_t row = 0; row < type.shape[0]; ++row) {
      std::uint32_t* line = words.values<std::uint32_t>().data() + row * words.shape()[1];
      for (int64_t bit = 0; bit < length * bits; bit += bits) {
        line[bit / 32] |= ((*code++ + shift) & ((1U << bits) - 1)) << (bit % 32);
      }
    }
    return words;
  };
  const Hash key = hash_of_numbers(Integers{matrix.bits(), matrix.words()}, codes->key);
  return std::make_shared<Constant>(Constant{type, key, load});
}

/// What makes up for zero points that are not the middle of the codes' range.
Value offsets_of(const BlockQuantized& matrix, const Value& scales) {
  const bool is_signed = is_signed_integer(matrix.codes.dtype());
  const double center = is_signed ? 0 : 1 << (matrix.bits - 1);
  const Value given = matrix.offsets ? cast(matrix.offsets, DataType::float32) : Value();
  if (!matrix.zero_points && (is_signed || matrix.is_packed)) return given;

  const Value zero_points =
      matrix.zero_points ? cast(matrix.zero_points, DataType::float32) : scalar_like(scales, 0);
  if (zero_points.size() == 1 && zero_points.real() == center) return given;
  const Value shift = (center - zero_points) * scales;
  return given ? shift + given : shift;
}

/// Null if its blocks do not end where words do.
std::shared_ptr<const NarrowMatrix> narrow_form(const BlockQuantized& matrix) {
  const auto format = static_cast<Format>(std::countr_zero<unsigned>(matrix.bits) - 1);
  NarrowMatrix narrow{.format = format,
                      .rows = matrix.codes.size(0),
                      .length = matrix.length,
                      .block_size = matrix.block_size,
                      .allows_int8 = matrix.allows_int8};
  if (!matrix.is_packed && narrow.blocks() == 1) {
    narrow.block_size = round_up(matrix.length, kLoneBlockMultiple);
  }
  if (narrow.block_size % narrow.codes_per_word() != 0) return nullptr;

  const Sizes shape = {narrow.rows, narrow.blocks()};
  const Value scales = broadcast_to(cast(matrix.scales, DataType::float32), shape);
  const Value offsets = offsets_of(matrix, scales);
  narrow.scales = scales.constant();
  narrow.offsets = offsets ? broadcast_to(offsets, shape).constant() : nullptr;
  narrow.codes = matrix.is_packed ? as_words(matrix.codes.constant(),
                                             {DataType::uint32, {narrow.rows, narrow.words()}})
                                  : packed_into_words(matrix.codes.constant(), narrow);
  return std::make_shared<NarrowMatrix>(std::move(narrow));
}

/// No primitive sees a float's bits, so bfloat16 numbers are looked up.
Value widened_bfloat16(const Value& bits) {
  Tensor table(DataType::float32, {1 << 16});
  for (std::uint32_t upper_half = 0; float& number : table.values<float>()) {
    number = std::bit_cast<float>(upper_half++ << 16);
  }
  return gather(bits.builder().constant(table), cast(bits, DataType::int32), 0);
}

}  // namespace

Value unpack_fields(const Value& words, Size count, int64_t bits) {
  const int64_t fields = 8 * static_cast<int64_t>(size_of(words.dtype())) / bits;
  const Value shifts = cast(iota(words.builder(), fields) * bits, words.dtype());
  Sizes shape = words.shape();
  shape.back() *= fields;
  const Value all =
      binary(ScalarOp::shift_right, unsqueeze(words, {-1}), shifts) & ((1 << bits) - 1);
  return slice(reshape(all, shape), -1, 0, count);
}

Value dequantize(const BlockQuantized& matrix) {
  const Value& codes = matrix.codes;
  require(codes.rank() == 2 && is_bytes(codes.dtype()), "its codes must be a matrix of bytes");
  require(matrix.length > 0 && matrix.block_size > 0, "its rows and blocks must not be empty");
  const int64_t padded_length = round_up(matrix.length, matrix.block_size);
  require(matrix.is_packed ? codes.size(1) * 8 == padded_length * matrix.bits
                           : codes.size(1) == matrix.length,
          "{} bytes do not suit a row of {} codes", codes.size(1), matrix.length);

  const Value unpacked =
      matrix.is_packed ? unpack_fields(codes, matrix.length, matrix.bits) : codes;
  const Value real = scale_blocks(unpacked, matrix);
  require(real.shape() == Sizes{codes.size(0), matrix.length}, "its scales do not suit its codes");
  const bool is_large = real.is_constant() && real.size() > NarrowMatrix::kMaxWidened;
  auto narrow = is_large ? narrow_form(matrix) : nullptr;
  if (!narrow) return cast(real, matrix.scales.dtype());

  // The loader is wrapped, so that no pass takes it apart again.
  const auto load = [whole = real.constant()] { return whole->load(); };
  const Hash key = hash_of(matrix.allows_int8 ? "int8" : "floats", real.constant()->key);
  const auto constant = std::make_shared<Constant>(
      Constant{.type = real.type(), .key = key, .load = load, .narrow = std::move(narrow)});
  return cast(codes.builder().constant(constant), matrix.scales.dtype());
}

Value gather_rows(const NarrowMatrix& matrix, const Value& indices) {
  const auto rows_of = [&](const ConstantPointer& part) {
    if (!part) return Value();
    return gather(reshape(indices.builder().constant(part), {matrix.rows, -1}), indices, 0);
  };
  const Value codes = rows_of(matrix.codes);
  if (matrix.format == Format::float16) return cast(codes, DataType::float32);
  if (matrix.format == Format::bfloat16) return widened_bfloat16(codes);
  return scale_blocks(unpack_fields(codes, matrix.length, matrix.bits()),
                      {.is_packed = true,
                       .bits = static_cast<int>(matrix.bits()),
                       .length = matrix.length,
                       .block_size = matrix.block_size,
                       .scales = rows_of(matrix.scales),
                       .offsets = rows_of(matrix.offsets)});
}

}  // namespace treadle::ir
