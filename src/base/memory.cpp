#include "base/memory.h"

#include <cstring>
#include <new>

#include "base/error.h"
#include "base/shape.h"

namespace treadle {

std::shared_ptr<std::byte> allocate_bytes(size_t size) {
  static constexpr std::align_val_t kAlign{kAlignment};
  auto* bytes = static_cast<std::byte*>(::operator new(size, kAlign, std::nothrow));
  if (bytes == nullptr) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  return {bytes, [](std::byte* memory) { ::operator delete(memory, kAlign); }};
}

Tensor uninitialized_tensor(DataType dtype, Shape shape) {
  const auto bytes = allocate_bytes(element_count(shape) * size_of(dtype));
  return Tensor::view(dtype, std::move(shape), bytes.get(), bytes);
}

Tensor copy_to_tensor(DataType dtype, Shape shape, const void* data) {
  Tensor tensor = uninitialized_tensor(dtype, std::move(shape));
  copy_bytes(tensor.data(), data, tensor.byte_size());
  return tensor;
}

void copy_bytes(void* target, const void* source, size_t size) {
  if (size > 0) std::memcpy(target, source, size);
}

}  // namespace treadle
