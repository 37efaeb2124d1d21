// A launch's kernel object, with its arguments set.
#pragma once

#include <span>
#include <vector>

#include "backend/opencl/execute/executable.h"

namespace treadle::opencl {

/// The launch must outlive it.
class BoundKernel {
 public:
  BoundKernel(const Context& context, const Launch& launch, const SizeValues& values,
              std::span<const Buffer> arenas);

  cl_kernel get() const { return kernel_.get(); }

  /// Sets those of the offsets and sizes that differ between the two shapes, or all of them if
  /// `present` is empty.
  void reshape(const SizeValues& values, const SizeValues& present);

  /// These move one location.
  void set_base(size_t base, cl_mem buffer);
  void set_offset(size_t location, cl_long offset);

 private:
  void set_argument(size_t position, size_t bytes, const void* value);
  void put_offset(size_t location, cl_long offset);
  void set_vector(size_t vector);

  const Api* api_;
  const Launch* launch_;
  Handle<cl_kernel> kernel_;
  std::vector<cl_int> words_;  ///< As KernelSource describes them, in whole vectors.
};

}  // namespace treadle::opencl
