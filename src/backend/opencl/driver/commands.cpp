#include "backend/opencl/driver/commands.h"

#include <algorithm>
#include <utility>

namespace treadle::opencl {

Commands::~Commands() {
  if (is_pending_) api_.clFinish(queue_);
}

void Commands::write(Address target, const void* source, size_t bytes) {
  cl_event event = nullptr;
  const cl_int status = api_.clEnqueueWriteBuffer(queue_, target.buffer, CL_FALSE, target.offset,
                                                  bytes, source, 0, nullptr, &event);
  submit_transfer(status, "clEnqueueWriteBuffer", event);
}

void Commands::read(Address source, void* target, size_t bytes) {
  cl_event event = nullptr;
  const cl_int status = api_.clEnqueueReadBuffer(queue_, source.buffer, CL_FALSE, source.offset,
                                                 bytes, target, 0, nullptr, &event);
  submit_transfer(status, "clEnqueueReadBuffer", event);
}

void Commands::copy(Address source, Address target, size_t bytes) {
  cl_event event = nullptr;
  const cl_int status =
      api_.clEnqueueCopyBuffer(queue_, source.buffer, target.buffer, source.offset, target.offset,
                               bytes, 0, nullptr, &event);
  submit_transfer(status, "clEnqueueCopyBuffer", event);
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

bool Commands::launch(cl_kernel kernel, const Grid& grid, Event* event) {
  cl_event handle = nullptr;
  const cl_int status = api_.clEnqueueNDRangeKernel(
      queue_, kernel, 3, grid.offset[0] == 0 ? nullptr : grid.offset.data(), grid.global.data(),
      grid.local.data(), 0, nullptr, event == nullptr ? nullptr : &handle);
  if (status == CL_INVALID_WORK_GROUP_SIZE) return false;
  submit(status, "clEnqueueNDRangeKernel");
  if (event != nullptr) *event = {handle, api_.clReleaseEvent};
  return true;
}

bool Commands::replay(cl_command_buffer_khr buffer) {
  const cl_int status = api_.command_buffers.enqueue(0, nullptr, buffer, 0, nullptr, nullptr);
  if (status == CL_INVALID_OPERATION) return false;
  submit(status, "clEnqueueCommandBufferKHR");
  return true;
}

void Commands::flush() { check(api_.clFlush(queue_), "clFlush"); }

// clFinish may succeed although a command has ended abnormally. Only that command's event says so.
void Commands::wait() {
  check(api_.clFinish(queue_), "clFinish");
  is_pending_ = false;
  for (const auto& [call, event] : std::exchange(transfers_, {})) {
    cl_int outcome = CL_COMPLETE;
    check(api_.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(outcome),
                              &outcome, nullptr),
          "clGetEventInfo");
    check(std::min(outcome, CL_COMPLETE), call);
  }
}

void Commands::submit(cl_int status, std::string_view call) {
  is_pending_ = true;
  check(status, call);
}

void Commands::submit_transfer(cl_int status, std::string_view call, cl_event event) {
  Event owned(event, api_.clReleaseEvent);
  submit(status, call);
  transfers_.push_back({call, std::move(owned)});
}

// With several threads at work, NVIDIA's driver may return from clFinish before it has the times.
cl_ulong nanoseconds_at(const Api& api, const Event& event, cl_profiling_info moment) {
  cl_event handle = event.get();
  check(api.clWaitForEvents(1, &handle), "clWaitForEvents");
  cl_ulong time = 0;
  check(api.clGetEventProfilingInfo(event.get(), moment, sizeof(time), &time, nullptr),
        "clGetEventProfilingInfo");
  return time;
}

}  // namespace treadle::opencl
