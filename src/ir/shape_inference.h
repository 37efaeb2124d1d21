// The types that a primitive gives for the types that it is given.
#pragma once

#include <array>
#include <span>
#include <utility>

#include "ir/primitives.h"
#include "ir/tensor_type.h"

namespace treadle::ir {

/// No primitive has more than two outputs, so their types need not go on the heap.
class OutputTypes {
 public:
  explicit OutputTypes(TensorType only) : types_{std::move(only)}, size_(1) {}
  OutputTypes(TensorType first, TensorType second)
      : types_{std::move(first), std::move(second)}, size_(2) {}

  size_t size() const { return size_; }
  const TensorType& operator[](size_t index) const { return types_.at(index); }
  const TensorType* begin() const { return types_.data(); }
  const TensorType* end() const { return begin() + size_; }

 private:
  std::array<TensorType, 2> types_;
  size_t size_;
};

/// Also the verifier: it throws unless the inputs and attributes fit together. Every node passes
/// through here when it is built, so kernels check nothing but indices that come from data.
OutputTypes infer_types(const Primitive& primitive, std::span<const TensorType> inputs);

/// Throws unless the window's lists have `rank` entries, each in range.
void verify(const Window& window, int64_t rank);

/// Throws if a tensor of this type is past a limit.
void verify(const TensorType& type);

}  // namespace treadle::ir
