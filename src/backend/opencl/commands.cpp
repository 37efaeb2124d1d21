#include "backend/opencl/commands.h"

namespace treadle::opencl {

Commands::~Commands() {
  if (is_pending_) api_.clFinish(queue_);
}

void Commands::write(Address target, const void* source, size_t bytes) {
  submit(api_.clEnqueueWriteBuffer(queue_, target.buffer, CL_FALSE, target.offset, bytes, source, 0,
                                   nullptr, nullptr),
         "clEnqueueWriteBuffer");
}

void Commands::read(Address source, void* target, size_t bytes) {
  submit(api_.clEnqueueReadBuffer(queue_, source.buffer, CL_FALSE, source.offset, bytes, target, 0,
                                  nullptr, nullptr),
         "clEnqueueReadBuffer");
}

void Commands::copy(Address source, Address target, size_t bytes) {
  submit(api_.clEnqueueCopyBuffer(queue_, source.buffer, target.buffer, source.offset,
                                  target.offset, bytes, 0, nullptr, nullptr),
         "clEnqueueCopyBuffer");
}

// Rusticl refuses to unmap what is not mapped yet, so the map is waited for.
void Commands::publish(cl_mem buffer, size_t bytes) {
  cl_int status = CL_SUCCESS;
  void* data = api_.clEnqueueMapBuffer(queue_, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0, nullptr,
                                       nullptr, &status);
  submit(status, "clEnqueueMapBuffer");
  submit(api_.clEnqueueUnmapMemObject(queue_, buffer, data, 0, nullptr, nullptr),
         "clEnqueueUnmapMemObject");
}

void Commands::launch(cl_kernel kernel, const Grid& grid) { enqueue(kernel, grid, nullptr); }

Event Commands::launch_timed(cl_kernel kernel, const Grid& grid) {
  cl_event event = nullptr;
  enqueue(kernel, grid, &event);
  return {event, api_.clReleaseEvent};
}

void Commands::wait() {
  check(api_.clFinish(queue_), "clFinish");
  is_pending_ = false;
}

void Commands::enqueue(cl_kernel kernel, const Grid& grid, cl_event* event) {
  submit(api_.clEnqueueNDRangeKernel(queue_, kernel, 3, nullptr, grid.global.data(),
                                     grid.local.data(), 0, nullptr, event),
         "clEnqueueNDRangeKernel");
}

void Commands::submit(cl_int status, std::string_view call) {
  is_pending_ = true;
  check(status, call);
}

cl_ulong nanoseconds_at(const Api& api, const Event& event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check(api.clGetEventProfilingInfo(event.get(), moment, sizeof(time), &time, nullptr),
        "clGetEventProfilingInfo");
  return time;
}

}  // namespace treadle::opencl
