// A value that is known before the run.
//
// A large constant is a recipe, not its elements: "these bytes of the file", or "that constant,
// transposed". A backend loads it once, packs it and keeps only the packed form, under the
// constant's key. So folded weights take no memory, and folding them again for new shapes no time.
#pragma once

#include <functional>
#include <memory>

#include "base/bytes.h"
#include "base/hash.h"
#include "ir/tensor_type.h"

namespace treadle::ir {

struct Constant {
  TensorType type;

  /// Constants with the same key have the same type and elements.
  Hash key;

  /// Gives the elements, which must not be changed. Each call may compute them anew.
  std::function<Tensor()> load;

  /// How many operators a call of `load` evaluates.
  int64_t recipe_length = 0;
};

using ConstantPointer = std::shared_ptr<const Constant>;

/// A constant that holds `tensor`.
ConstantPointer make_constant(Tensor tensor);

/// A constant whose elements lie in a model's file, aligned or not. Throws if the size is wrong.
ConstantPointer make_constant(const TensorType& type, const Bytes& bytes);

/// The key of a constant with these elements.
Hash content_key(const Tensor& tensor);

}  // namespace treadle::ir
