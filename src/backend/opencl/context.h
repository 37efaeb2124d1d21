// An OpenCL context on one device, and the objects that are made in it.
#pragma once

#include <memory>
#include <string>

#include "backend/opencl/devices.h"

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

  Queue make_queue(cl_command_queue_properties properties = 0) const;
  Buffer allocate(size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE) const;

  /// A buffer with a copy of `data`, which is no longer needed when this returns.
  Buffer upload(const void* data, size_t bytes, cl_mem_flags flags) const;

  /// Throws with the build's log if it fails.
  Handle<cl_program> build(const std::string& source, const std::string& options) const;
  Handle<cl_kernel> make_kernel(cl_program program, const std::string& name) const;

 private:
  std::string build_log(cl_program program) const;

  Api api_;
  cl_device_id device_;
  Handle<cl_context> context_;
  Queue upload_queue_;
};

}  // namespace treadle::opencl
