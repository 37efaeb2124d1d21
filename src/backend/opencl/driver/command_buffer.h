// Launches that are recorded once and then submitted together, through cl_khr_command_buffer.
#pragma once

#include <optional>

#include "backend/opencl/driver/commands.h"

namespace treadle::opencl {

/// Its functions throw if the driver refuses.
class CommandBuffer {
 public:
  CommandBuffer(const Api& api, cl_command_queue queue);

  /// With the kernel's present arguments.
  void add_launch(cl_kernel kernel, const Grid& grid);
  void finalize();

  cl_command_buffer_khr get() const { return buffer_.get(); }

 private:
  const Api::CommandBuffers* api_;
  Handle<cl_command_buffer_khr> buffer_;
  std::optional<cl_sync_point_khr> last_launch_;
};

}  // namespace treadle::opencl
