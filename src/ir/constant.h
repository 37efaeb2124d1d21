// A value that is known before the run.
//
// A large constant is lazy: "these bytes of the file", or "that constant, transposed". A backend
// loads it once, packs it and keeps the packed form under the constant's key. So folded weights
// take no memory, and folding them again for new shapes no time.
//
// A new shape or a fallback may need the same weights in another form at any time, and by then the
// file may have changed. So the file's bytes stay in memory until a backend takes their place with
// a packed form that it can unpack again. Either way, one copy of the weights exists.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "core/hash.h"
#include "core/memory/bytes.h"
#include "ir/tensor_type.h"

namespace treadle::ir {

/// Gives a constant's elements, which must not be changed. Each call may compute them anew.
using ConstantLoader = std::function<Tensor()>;

struct Constant;
using ConstantPointer = std::shared_ptr<const Constant>;

/// A matrix of floats in the fewer bits in which a file has it. Backends keep it so, and unpack it
/// in registers.
struct NarrowMatrix {
  enum class Format : std::uint8_t { bits2, bits4, bits8, float16, bfloat16 };

  /// A matrix with no more elements stays in a cache as floats too, which are quicker to read.
  static constexpr int64_t kMaxWidened = int64_t{64} * 1024;

  Format format;
  int64_t rows;
  int64_t length;

  /// For floats, the [rows, length] elements as float16 or uint16. For integers, uint32 [rows,
  /// words], which hold unsigned codes from their lowest bits on. A row has whole blocks, and a
  /// block whole words.
  ConstantPointer codes;

  // An integer stands for (code - center) * scale + offset. Both are float32 [rows, blocks].
  int64_t block_size = 0;
  ConstantPointer scales = nullptr;
  ConstantPointer offsets = nullptr;  ///< Null for zeros.

  bool allows_int8 = false;    ///< Whether the model lets what it multiplies be rounded to 8 bits.
  bool is_transposed = false;  ///< Whether the constant has it as [length, rows].

  bool has_integers() const { return format <= Format::bits8; }
  int64_t bits() const { return has_integers() ? 2 << static_cast<int>(format) : 16; }
  std::string_view name() const {
    constexpr std::array kNames = {"2-bit", "4-bit", "8-bit", "float16", "bfloat16"};
    return kNames.at(static_cast<size_t>(format));
  }
  int64_t center() const { return int64_t{1} << (bits() - 1); }
  int64_t codes_per_word() const { return 32 / bits(); }
  int64_t blocks() const { return ceil_divide(length, block_size); }
  int64_t words() const { return blocks() * block_size / codes_per_word(); }
};

struct Constant {
  TensorType type;

  /// Constants with the same key have the same type and elements.
  Hash key;

  ConstantLoader load;

  /// How many operators a call of `load` evaluates.
  int64_t operation_count = 0;

  /// Makes `load` use another source of the same elements, and frees the present one. The new one
  /// must own all that it needs. Null where nothing would be freed.
  std::function<void(ConstantLoader)> replace_source = nullptr;

  /// If not null, another form of the same elements. All axes but the last two have size 1.
  std::shared_ptr<const NarrowMatrix> narrow = nullptr;

  /// If it has 8-bit integers, the file has them in so many bits.
  int stored_bits = 8;

  /// What a backend keeps of it.
  size_t kept_bytes() const;
};

/// A constant that holds `tensor`.
ConstantPointer make_constant(Tensor tensor);

/// A constant whose elements lie in a model's file, aligned or not. Throws if the size is wrong.
ConstantPointer make_constant(const TensorType& type, const Bytes& bytes);

/// The narrow form of these 16-bit floats, once they are widened. Null unless it is a large matrix.
std::shared_ptr<const NarrowMatrix> narrow_floats(NarrowMatrix::Format format,
                                                  const ConstantPointer& elements);

/// The integers of `bits` bits that lie end to end in `bytes`, the lowest first, as 8-bit ones.
ConstantPointer make_subbyte_constant(const TensorType& type, const ConstantPointer& bytes,
                                      int bits);

/// The key of a constant with these elements.
Hash content_key(const Tensor& tensor);

}  // namespace treadle::ir
