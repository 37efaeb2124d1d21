// What one run at a time uses on the device: a queue, the arena, and kernels bound to that arena.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/opencl/context.h"

namespace treadle::opencl {

/// Host memory that the device reads and writes directly, several times faster than any other.
class PinnedMemory {
 public:
  PinnedMemory(const Context& context, cl_command_queue queue, size_t bytes);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  ~PinnedMemory();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  const Api& api_;
  cl_command_queue queue_;
  Buffer buffer_;
  size_t size_;
  std::byte* data_ = nullptr;
};

class Workspace final : public backend::Workspace {
 public:
  using BoundKernels = std::vector<Handle<cl_kernel>>;

  explicit Workspace(std::shared_ptr<const Context> context);

  /// Makes sure of that much memory. If the arena has to grow, all kernels must be bound anew.
  void reserve(size_t arena_bytes, size_t pinned_bytes);

  /// The kernels of the Program that holds `owner`; empty until it has bound them.
  BoundKernels& kernels_of(const std::shared_ptr<const void>& owner);

  cl_command_queue queue(bool with_profiling);
  cl_mem arena() const { return arena_.get(); }
  cl_mem status() const { return status_.get(); }
  std::byte* pinned() const { return pinned_->data(); }

 private:
  std::shared_ptr<const Context> context_;
  Queue queue_;
  Queue profiling_queue_{nullptr, nullptr};
  Buffer status_;
  Buffer arena_{nullptr, nullptr};
  size_t arena_bytes_ = 0;
  std::unique_ptr<PinnedMemory> pinned_;
  std::map<std::weak_ptr<const void>, BoundKernels, std::owner_less<>> kernels_;
};

}  // namespace treadle::opencl
