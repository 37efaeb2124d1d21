#include "core/memory/host_memory.h"

#include <cstring>
#include <memory>
#include <new>

#include "core/error.h"
#include "core/run_control.h"
#include "core/shape.h"
#include "platform/pages.h"

namespace treadle {

// Aligned here, since glibc's aligned allocation cannot reuse the hole that one of the same size
// has left. The passing copies of a model's weights would then add up.
std::shared_ptr<std::byte> allocate_bytes(size_t size) {
  check_memory(size, "one block of memory");
  size_t space = size + kAlignment;
  void* block = space > size ? ::operator new(space, std::nothrow) : nullptr;
  if (block == nullptr) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  void* start = block;
  std::align(kAlignment, size, start, space);
  return {static_cast<std::byte*>(start), [block](std::byte*) { ::operator delete(block); }};
}

std::shared_ptr<std::byte> allocate_pages(size_t size) {
  if (size < kHugePageSize) {
    std::shared_ptr<std::byte> bytes = allocate_bytes(size);
    std::memset(bytes.get(), 0, size);
    return bytes;
  }
  check_memory(size, "one block of memory");
  std::shared_ptr<std::byte> pages = map_pages(size);
  if (!pages) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  return pages;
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
