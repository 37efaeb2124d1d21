#include "backend/opencl/driver/context.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "core/run_control.h"

namespace treadle::opencl {
namespace {

Handle<cl_context> make_context(const DeviceInfo& device) {
  const Api& api = device.platform.api;
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform.id), 0};
  return create("clCreateContext", api.clCreateContext, api.clReleaseContext, properties.data(), 1U,
                &device.id, nullptr, nullptr);
}

cl_image_format pixels_of_four(DataType dtype) {
  return {CL_RGBA,
          static_cast<cl_channel_type>(dtype == DataType::float16 ? CL_HALF_FLOAT : CL_FLOAT)};
}

}  // namespace

Context::Context(const DeviceInfo& device)
    : api_(device.platform.api),
      device_(device.id),
      max_buffer_bytes_(device.traits.max_buffer_bytes),
      max_image_buffer_pixels_(device.traits.max_image_buffer_pixels),
      context_(make_context(device)),
      queue_(std::make_shared<Queue>(make_queue())) {}

std::shared_ptr<const Context> Context::of(const DeviceInfo& device) {
  require_not_forked();  // The parent's worker may have held the lock.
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
  check_memory(bytes, "one buffer");
  return create("clCreateBuffer", api_.clCreateBuffer, api_.clReleaseMemObject, context_.get(),
                flags, bytes, nullptr);
}

Buffer Context::upload_image(const Tensor& tensor) const {
  const cl_image_format format = pixels_of_four(tensor.dtype());
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE2D;
  description.image_height = tensor.shape()[0];
  description.image_width = tensor.shape()[1] / 4;
  return create("clCreateImage", api_.clCreateImage, api_.clReleaseMemObject, context_.get(),
                CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &description,
                const_cast<void*>(tensor.data()));
}

Buffer Context::image_over(cl_mem buffer, DataType dtype) const {
  size_t bytes = 0;
  check(api_.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(bytes), &bytes, nullptr),
        "clGetMemObjectInfo");
  const cl_image_format format = pixels_of_four(dtype);
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  description.image_width = std::min(bytes / (4 * size_of(dtype)), max_image_buffer_pixels_);
  description.buffer = buffer;
  return create("clCreateImage", api_.clCreateImage, api_.clReleaseMemObject, context_.get(),
                CL_MEM_READ_ONLY, &format, &description, nullptr);
}

Buffer Context::import(const void* data, size_t bytes, cl_mem_flags flags) const {
  return create("clCreateBuffer", api_.clCreateBuffer, api_.clReleaseMemObject, context_.get(),
                flags | CL_MEM_USE_HOST_PTR, bytes, const_cast<void*>(data));
}

Buffer Context::share(void* pages, size_t bytes) const {
  require_not_forked();
  if (api_.import_memory == nullptr) return {};
  cl_int status = CL_SUCCESS;
  Buffer buffer(
      api_.import_memory(context_.get(), CL_MEM_READ_WRITE, nullptr, pages, bytes, &status),
      api_.clReleaseMemObject);
  const std::scoped_lock lock(mutex_);
  if (buffer) shared_[pages] = buffer.get();
  return buffer;
}

void Context::unshare(const void* pages) const {
  if (is_forked()) return;  // A thread of the parent may have held the lock.
  const std::scoped_lock lock(mutex_);
  shared_.erase(pages);
}

cl_mem Context::shared_at(const void* data) const {
  const std::scoped_lock lock(mutex_);
  const auto found = shared_.find(data);
  return found != shared_.end() ? found->second : nullptr;
}

std::shared_ptr<const Queue> Context::queue() const {
  const std::scoped_lock lock(mutex_);
  return queue_;
}

// After one abnormal command, a driver may skip all later ones on that queue.
void Context::with_queue(const std::function<void(cl_command_queue)>& use) const {
  try {
    use(queue()->get());
  } catch (const Error&) {
    std::shared_ptr<const Queue> fresh = std::make_shared<Queue>(make_queue());
    const std::scoped_lock lock(mutex_);
    queue_.swap(fresh);
    throw;
  }
}

void Context::read(Address source, void* target, size_t bytes) const {
  with_queue([&](cl_command_queue queue) {
    Commands commands(api_, queue);
    commands.read(source, target, bytes);
    commands.wait();
  });
}

void Context::write(Address target, const void* source, size_t bytes) const {
  with_queue([&](cl_command_queue queue) {
    Commands commands(api_, queue);
    commands.write(target, source, bytes);
    commands.wait();
  });
}

std::byte* Context::pin(cl_mem buffer, size_t bytes) const {
  std::byte* data = nullptr;
  with_queue([&](cl_command_queue queue) {
    cl_int status = CL_SUCCESS;
    data = static_cast<std::byte*>(api_.clEnqueueMapBuffer(queue, buffer, CL_TRUE,
                                                           CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                           nullptr, nullptr, &status));
    check(status, "clEnqueueMapBuffer");
  });
  const std::scoped_lock lock(mutex_);
  pinned_[data + bytes] = data;
  return data;
}

void Context::unpin(cl_mem buffer, std::byte* data) const {
  if (is_forked()) return;
  {
    const std::scoped_lock lock(mutex_);
    pinned_.erase(pinned_.upper_bound(data));
  }
  const std::shared_ptr<const Queue> present = queue();
  api_.clEnqueueUnmapMemObject(present->get(), buffer, data, 0, nullptr, nullptr);
  api_.clFinish(present->get());
}

bool Context::is_pinned(const void* data) const {
  const std::scoped_lock lock(mutex_);
  const auto block = pinned_.upper_bound(data);
  return block != pinned_.end() && std::less_equal{}(block->second, data);
}

Handle<cl_program> Context::build(const std::string& source, const std::string& options) const {
  const char* text = source.c_str();
  return built(create("clCreateProgramWithSource", api_.clCreateProgramWithSource,
                      api_.clReleaseProgram, context_.get(), 1U, &text, nullptr),
               options);
}

std::string Context::binary_of(cl_program program) const {
  size_t size = 0;
  api_.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, nullptr);
  std::string binary(size, '\0');
  char* data = binary.data();
  if (size == 0) return "";
  const cl_int status =
      api_.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(data), &data, nullptr);
  return status == CL_SUCCESS ? binary : "";
}

Handle<cl_program> Context::load(const std::string& binary, const std::string& options) const {
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  return built(create("clCreateProgramWithBinary", api_.clCreateProgramWithBinary,
                      api_.clReleaseProgram, context_.get(), 1U, &device_, &size, &data, nullptr),
               options);
}

Handle<cl_program> Context::built(Handle<cl_program> program, const std::string& options) const {
  const cl_int status =
      api_.clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) check(status, "clBuildProgram", build_log(program.get()));
  return program;
}

Handle<cl_kernel> Context::make_kernel(cl_program program, const std::string& name) const {
  return create("clCreateKernel", api_.clCreateKernel, api_.clReleaseKernel, program, name.c_str());
}

size_t Context::work_group_limit(cl_kernel kernel) const {
  size_t limit = 0;
  api_.clGetKernelWorkGroupInfo(kernel, device_, CL_KERNEL_WORK_GROUP_SIZE, sizeof(limit), &limit,
                                nullptr);
  return limit;
}

std::string Context::build_log(cl_program program) const {
  size_t size = 0;
  api_.clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  api_.clGetProgramBuildInfo(program, device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log.substr(0, log.find('\0'));
}

}  // namespace treadle::opencl
