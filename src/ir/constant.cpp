#include "ir/constant.h"

#include "base/error.h"
#include "base/memory.h"
#include "ir/keys.h"

namespace treadle::ir {
namespace {

/// Up to this size, holding a copy is cheaper than going back to the file.
constexpr size_t kLargestCopy = 1024;

Tensor read_stored(const TensorType& type, const Bytes& bytes) {
  const char* data = bytes.view().data();
  // Whoever loads a weight is about to pack it, and then has no more use for the file's pages.
  const std::shared_ptr<const void> lease(data, [bytes](const void*) { bytes.drop_pages(); });
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(type.dtype) != 0) {
    return copy_to_tensor(type.dtype, type.shape, data);
  }
  return Tensor::view(type.dtype, type.shape, const_cast<char*>(data), lease);
}

}  // namespace

Hash content_key(const Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  return hash_of(bytes, key_of(tensor.dtype(), tensor.shape()));
}

ConstantPointer make_constant(Tensor tensor) {
  Constant constant{type_of(tensor), content_key(tensor)};
  constant.load = [held = std::move(tensor)] { return held; };
  return std::make_shared<Constant>(std::move(constant));
}

ConstantPointer make_constant(const TensorType& type, const Bytes& bytes) {
  const std::string_view data = bytes.view();
  require(data.size() == type.byte_size(), "a {} tensor needs {} bytes, but has {}", describe(type),
          type.byte_size(), data.size());
  if (data.size() <= kLargestCopy) {
    return make_constant(copy_to_tensor(type.dtype, type.shape, data.data()));
  }
  return std::make_shared<Constant>(
      Constant{type, unique_hash(), [type, bytes] { return read_stored(type, bytes); }});
}

}  // namespace treadle::ir
