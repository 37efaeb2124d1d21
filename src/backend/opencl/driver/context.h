// An OpenCL context on one device, and the objects that are made in it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backend/opencl/driver/commands.h"
#include "backend/opencl/driver/devices.h"
#include "treadle/tensor.h"

namespace treadle::opencl {

using Buffer = Handle<cl_mem>;
using Queue = Handle<cl_command_queue>;

/// Safe to use from many threads.
class Context {
 public:
  explicit Context(const DeviceInfo& device);

  /// The device's one context, which lives while anything uses it. Making one takes NVIDIA's driver
  /// a third of a second.
  static std::shared_ptr<const Context> of(const DeviceInfo& device);

  const Api& api() const { return api_; }

  cl_device_id device() const { return device_; }
  size_t max_buffer_bytes() const { return max_buffer_bytes_; }

  Queue make_queue(cl_command_queue_properties properties = 0) const;
  Buffer allocate(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;

  /// An image with a copy of floats or halves [rows, 4 * pixels].
  Buffer upload_image(const Tensor& tensor) const;

  /// An image of one row of floats or halves, over as much of the buffer as it can span.
  Buffer image_over(cl_mem buffer, DataType dtype) const;

  /// A buffer over host memory, which must outlive it.
  Buffer import(const void* data, size_t bytes, cl_mem_flags flags) const;

  /// The same through Arm's extension, for whole pages; empty if the driver refuses. Only kernels
  /// may use it. `shared_at` finds it until `unshare`.
  Buffer share(void* pages, size_t bytes) const;
  void unshare(const void* pages) const;
  cl_mem shared_at(const void* data) const;

  /// These two are complete when they return.
  void read(Address source, void* target, size_t bytes) const;
  void write(Address target, const void* source, size_t bytes) const;

  /// Maps a buffer for as long as it is used as pinned memory, and notes where.
  std::byte* pin(cl_mem buffer, size_t bytes) const;
  void unpin(cl_mem buffer, std::byte* data) const;
  bool is_pinned(const void* data) const;

  /// Throws with the build's log if it fails.
  Handle<cl_program> build(const std::string& source, const std::string& options) const;
  /// Empty if the driver gives none.
  std::string binary_of(cl_program program) const;
  Handle<cl_program> load(const std::string& binary, const std::string& options) const;

  Handle<cl_kernel> make_kernel(cl_program program, const std::string& name) const;
  /// The most work-items in a group that the driver admits for it. 0 if it does not say.
  size_t work_group_limit(cl_kernel kernel) const;

 private:
  Handle<cl_program> built(Handle<cl_program> program, const std::string& options) const;
  std::string build_log(cl_program program) const;

  /// Calls `use` with the queue for transfers, and replaces that queue if it fails.
  void with_queue(const std::function<void(cl_command_queue)>& use) const;
  std::shared_ptr<const Queue> queue() const;

  Api api_;
  cl_device_id device_;
  size_t max_buffer_bytes_;
  size_t max_image_buffer_pixels_;
  Handle<cl_context> context_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Queue> queue_;
  mutable std::map<const void*, const void*> pinned_;  ///< From the end of each block to its start.
  mutable std::map<const void*, cl_mem> shared_;
};

}  // namespace treadle::opencl
