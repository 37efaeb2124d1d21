// Command buffers for the launches whose arguments stay the same from run to run.
#pragma once

#include <map>
#include <span>

#include "backend/opencl/driver/command_buffer.h"
#include "backend/opencl/execute/bound_kernel.h"

namespace treadle::opencl {

class Recordings {
 public:
  struct Recording {
    CommandBuffer buffer;
    size_t end_launch;
    std::uint32_t checksum = 0;
  };

  /// That of as many launches from `first` on as are unchanged since the last run. Null if those
  /// are too few, or if the driver has ever refused to record.
  const Recording* find_or_record(size_t first, const ShapedExecutable& shaped,
                                  std::span<BoundKernel> kernels, const Api& api,
                                  cl_command_queue queue);

  /// To be called before a launch gets other arguments, and before any get other grids.
  void forget(size_t launch);
  void forget_all() { by_first_launch_.clear(); }

 private:
  std::map<size_t, Recording> by_first_launch_;
  bool was_refused_ = false;
};

}  // namespace treadle::opencl
