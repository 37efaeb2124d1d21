#include "backend/opencl/driver/command_buffer.h"

namespace treadle::opencl {

CommandBuffer::CommandBuffer(const Api& api, cl_command_queue queue)
    : api_(&api.command_buffers),
      buffer_(create("clCreateCommandBufferKHR", api_->create, api_->release, 1, &queue, nullptr)) {
}

// The extension's early versions do not say that a queue's order holds within a buffer.
void CommandBuffer::add_launch(cl_kernel kernel, const Grid& grid) {
  cl_sync_point_khr own = 0;
  check(api_->add_launch(get(), nullptr, nullptr, kernel, 3, nullptr, grid.global.data(),
                         grid.local.data(), last_launch_ ? 1 : 0,
                         last_launch_ ? &*last_launch_ : nullptr, &own, nullptr),
        "clCommandNDRangeKernelKHR");
  last_launch_ = own;
}

void CommandBuffer::finalize() { check(api_->finalize(get()), "clFinalizeCommandBufferKHR"); }

}  // namespace treadle::opencl
