// Memory that a caller can hold: buffers on the device, and host memory that it reaches directly.
#pragma once

#include <memory>

#include "backend/opencl/driver/context.h"
#include "core/memory/device_memory.h"

namespace treadle::opencl {

/// Of each tensor in a buffer: enough for any vector load, and a whole cache line on any GPU.
inline constexpr size_t kTensorAlignment = 256;

class DeviceBuffer final : public DeviceMemory {
 public:
  DeviceBuffer(std::shared_ptr<const Context> context, size_t bytes)
      : context_(std::move(context)), buffer_(context_->allocate(bytes)) {}

  static Memory allocate(std::shared_ptr<const Context> context, size_t bytes) {
    const auto buffer = std::make_shared<DeviceBuffer>(std::move(context), bytes);
    return {.device = buffer.get(), .owner = buffer};
  }

  void read(void* target, size_t bytes) const override { context_->read({get()}, target, bytes); }
  void write(const void* source, size_t bytes) const override {
    context_->write({get()}, source, bytes);
  }

  cl_mem get() const { return buffer_.get(); }
  const Context& context() const { return *context_; }

 private:
  std::shared_ptr<const Context> context_;
  Buffer buffer_;
};

/// Host memory that a discrete device copies several times faster than any other.
class PinnedMemory {
 public:
  PinnedMemory(std::shared_ptr<const Context> context, size_t bytes);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  std::shared_ptr<const Context> context_;
  Buffer buffer_;
  size_t size_;
  std::byte* data_ = nullptr;
};

/// A device that shares the host's memory can use it in place if it starts at a multiple of this.
inline constexpr size_t kImportAlignment = 4096;

Memory allocate_importable(size_t bytes);

/// Host memory that a Mali's kernels use in place. Its pages are mapped for the device only once,
/// and not for each run. If the driver refuses, it is ordinary memory.
class SharedMemory {
 public:
  SharedMemory(std::shared_ptr<const Context> context, size_t bytes);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory() { context_->unshare(data()); }

  void* data() const { return pages_.host; }

 private:
  std::shared_ptr<const Context> context_;
  Memory pages_;
  Buffer buffer_;
};

}  // namespace treadle::opencl
