// Memory that may be a device's, and tensors on top of it.
#pragma once

#include <cstddef>
#include <memory>

#include "core/shape.h"
#include "treadle/tensor.h"

namespace treadle {

/// A block that the host can only copy from and to. Both copies are complete when they return.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;

  virtual void read(void* target, std::size_t bytes) const = 0;
  virtual void write(const void* source, std::size_t bytes) const = 0;
};

/// Where a tensor's elements are. `owner` keeps that place alive.
struct Memory {
  void* host = nullptr;
  const DeviceMemory* device = nullptr;
  std::shared_ptr<const void> owner = nullptr;

  static Memory of(const Tensor& tensor) { return {tensor.data_, tensor.device_, tensor.owner_}; }
  static const DeviceMemory* device_of(const Tensor& tensor) { return tensor.device_; }

  // `lend` and `release` reuse the capacity of the tensor's shape, so a repeated run allocates
  // nothing.

  /// Makes `tensor` a view of this memory, with that type and shape.
  void lend(Tensor& tensor, DataType dtype, IntegerSpan shape) const;
  void lend(Tensor& tensor, DataType dtype, SizeSpan shape) const {
    lend(tensor, dtype, Integers(shape.begin(), shape.end()));
  }
  /// Makes `tensor` an empty one.
  static void release(Tensor& tensor);
};

inline bool start_together(const Tensor& first, const Tensor& second) {
  return first.data() == second.data() && Memory::device_of(first) == Memory::device_of(second);
}

/// Whether writing to one of them could change the other.
bool overlap(const Tensor& first, const Tensor& second);

/// Copies all of `source` to the start of `target`, wherever the two are.
void copy_elements(const Tensor& source, Tensor& target);

}  // namespace treadle
