// A chain's kernel object, and the table from which its links take their arguments.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/opencl/execute/bound_kernel.h"

namespace treadle::opencl {

/// The executable must outlive it.
class BoundChain {
 public:
  BoundChain(const Context& context, const Executable& executable, const Chain& chain,
             cl_mem status);

  /// Queues it with the present arguments of the executable's kernels, and returns its grid. It
  /// must not be queued again before it is done. Nothing if the links should be launched one by
  /// one, since they have grown too much or the driver refuses.
  std::optional<Grid> launch(Commands& commands, std::span<const BoundKernel> kernels,
                             const SizeValues& values);

 private:
  /// Returns the number of work-groups.
  size_t fill_table(std::span<const BoundKernel> kernels, const SizeValues& values);
  void set_buffers(std::span<const BoundKernel> kernels);

  template <typename T>
  void set_argument(size_t position, T value);

  const Api* api_;
  const Chain* chain_;
  std::span<const Launch> launches_;
  Handle<cl_kernel> kernel_;
  std::vector<cl_int> table_;
  std::vector<cl_int> uploaded_table_;
  Buffer device_table_;
  cl_uint launches_since_upload_ = 0;
};

}  // namespace treadle::opencl
