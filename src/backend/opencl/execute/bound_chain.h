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

  cl_kernel get() const { return kernel_.get(); }

  /// Takes over the present arguments of the executable's kernels, and queues the table's upload.
  /// The table must then rest until the queue is done. Returns the grid, or nothing if the links
  /// have grown so much that they should be launched one by one.
  std::optional<Grid> prepare(Commands& commands, std::span<const BoundKernel> kernels,
                              const SizeValues& values);

 private:
  /// Returns the number of work-groups.
  size_t fill_table(std::span<const BoundKernel> kernels, const SizeValues& values);
  void set_buffer(size_t position, cl_mem buffer);

  const Api* api_;
  const Chain* chain_;
  std::span<const Launch> launches_;
  Handle<cl_kernel> kernel_;
  std::vector<cl_int> table_;
  Buffer device_table_;
};

}  // namespace treadle::opencl
