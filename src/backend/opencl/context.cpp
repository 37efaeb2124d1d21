#include "backend/opencl/context.h"

#include <array>
#include <map>
#include <mutex>

#include "backend/opencl/commands.h"

namespace treadle::opencl {
namespace {

Handle<cl_context> make_context(const DeviceInfo& device) {
  const Api& api = device.platform.api;
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform.id), 0};
  return create("clCreateContext", api.clCreateContext, api.clReleaseContext, properties.data(), 1U,
                &device.id, nullptr, nullptr);
}

}  // namespace

Context::Context(const DeviceInfo& device)
    : api_(device.platform.api),
      device_(device.id),
      context_(make_context(device)),
      queue_(make_queue()) {}

std::shared_ptr<const Context> Context::of(const DeviceInfo& device) {
  static std::mutex mutex;
  static std::map<cl_device_id, std::weak_ptr<const Context>> contexts;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Context> context = contexts[device.id].lock();
  if (!context) contexts[device.id] = context = std::make_shared<const Context>(device);
  return context;
}

Queue Context::make_queue(cl_command_queue_properties properties) const {
  return create("clCreateCommandQueue", api_.clCreateCommandQueue, api_.clReleaseCommandQueue,
                context_.get(), device_, properties);
}

Buffer Context::allocate(size_t bytes, cl_mem_flags flags) const {
  return create("clCreateBuffer", api_.clCreateBuffer, api_.clReleaseMemObject, context_.get(),
                flags, bytes, nullptr);
}

// Not CL_MEM_COPY_HOST_PTR: a driver may then keep a host copy, and upload it at first use.
Buffer Context::upload(const void* data, size_t bytes, cl_mem_flags flags) const {
  Buffer buffer = allocate(bytes, flags);
  write(buffer.get(), data, bytes);
  return buffer;
}

Buffer Context::import(const void* data, size_t bytes, cl_mem_flags flags) const {
  return create("clCreateBuffer", api_.clCreateBuffer, api_.clReleaseMemObject, context_.get(),
                flags | CL_MEM_USE_HOST_PTR, bytes, const_cast<void*>(data));
}

void Context::read(cl_mem buffer, void* target, size_t bytes) const {
  Commands commands(api_, queue_.get());
  commands.read({buffer}, target, bytes);
  commands.wait();
}

void Context::write(cl_mem buffer, const void* source, size_t bytes) const {
  Commands commands(api_, queue_.get());
  commands.write({buffer}, source, bytes);
  commands.wait();
}

std::byte* Context::pin(cl_mem buffer, size_t bytes) const {
  cl_int status = CL_SUCCESS;
  auto* data = static_cast<std::byte*>(api_.clEnqueueMapBuffer(queue_.get(), buffer, CL_TRUE,
                                                               CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                                                               0, nullptr, nullptr, &status));
  check(status, "clEnqueueMapBuffer");
  const std::scoped_lock lock(mutex_);
  pinned_[data + bytes] = data;
  return data;
}

void Context::unpin(cl_mem buffer, std::byte* data) const {
  {
    const std::scoped_lock lock(mutex_);
    pinned_.erase(pinned_.upper_bound(data));
  }
  api_.clEnqueueUnmapMemObject(queue_.get(), buffer, data, 0, nullptr, nullptr);
  api_.clFinish(queue_.get());
}

bool Context::is_pinned(const void* data) const {
  const std::scoped_lock lock(mutex_);
  const auto block = pinned_.upper_bound(data);
  return block != pinned_.end() && std::less_equal{}(block->second, data);
}

Handle<cl_program> Context::build(const std::string& source, const std::string& options) const {
  const char* text = source.c_str();
  Handle<cl_program> program = create("clCreateProgramWithSource", api_.clCreateProgramWithSource,
                                      api_.clReleaseProgram, context_.get(), 1U, &text, nullptr);
  const cl_int status =
      api_.clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) check(status, "clBuildProgram", build_log(program.get()));
  return program;
}

Handle<cl_kernel> Context::make_kernel(cl_program program, const std::string& name) const {
  return create("clCreateKernel", api_.clCreateKernel, api_.clReleaseKernel, program, name.c_str());
}

std::string Context::build_log(cl_program program) const {
  size_t size = 0;
  api_.clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  api_.clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log.substr(0, log.find('\0'));
}

}  // namespace treadle::opencl
