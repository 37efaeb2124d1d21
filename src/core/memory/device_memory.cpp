#include "core/memory/device_memory.h"

#include <cstdint>

#include "core/memory/host_memory.h"
#include "core/shape.h"

namespace treadle {

void Memory::lend(Tensor& tensor, DataType dtype, IntegerSpan shape) const {
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(shape);
  tensor.shape_.assign(shape.begin(), shape.end());
  tensor.data_ = host;
  tensor.device_ = device;
  tensor.owner_ = owner;
}

void Memory::release(Tensor& tensor) {
  tensor.size_ = 0;
  tensor.shape_.assign(1, 0);
  tensor.data_ = nullptr;
  tensor.device_ = nullptr;
  tensor.owner_.reset();
}

bool overlap(const Tensor& first, const Tensor& second) {
  if (first.size() == 0 || second.size() == 0) return false;
  if (first.is_on_device() || second.is_on_device()) {
    return Memory::device_of(first) == Memory::device_of(second);
  }
  const auto one = reinterpret_cast<std::uintptr_t>(first.data());
  const auto other = reinterpret_cast<std::uintptr_t>(second.data());
  return one < other + second.byte_size() && other < one + first.byte_size();
}

void copy_elements(const Tensor& source, Tensor& target) {
  const size_t bytes = source.byte_size();
  if (bytes == 0) return;
  const DeviceMemory* from = Memory::device_of(source);
  const DeviceMemory* to = Memory::device_of(target);
  if (from != nullptr && to != nullptr) {
    const std::shared_ptr<std::byte> between = allocate_bytes(bytes);
    from->read(between.get(), bytes);
    to->write(between.get(), bytes);
  } else if (from != nullptr) {
    from->read(target.data(), bytes);
  } else if (to != nullptr) {
    to->write(source.data(), bytes);
  } else {
    copy_bytes(target.data(), source.data(), bytes);
  }
}

}  // namespace treadle
