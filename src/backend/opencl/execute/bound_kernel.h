// A launch's arguments, and the kernel object that is given them.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "backend/opencl/execute/executable.h"

namespace treadle::opencl {

/// The context and the launch must outlive it.
class BoundKernel {
 public:
  BoundKernel(const Context& context, const Launch& launch, const SizeValues& values,
              std::span<const Buffer> arenas);

  /// Sets those of the offsets and sizes that differ between the two shapes, or all of them if
  /// `present` is empty.
  void reshape(const SizeValues& values, const SizeValues& present);

  /// These move one location.
  void set_base(size_t base, cl_mem buffer);
  void set_offset(size_t location, cl_long offset);

  std::span<const cl_mem> bases() const { return bases_; }
  /// As KernelSource describes them, in whole vectors.
  std::span<const cl_int> words() const { return words_; }

  /// The driver hears of the arguments only now. So the device works on one kernel while the host
  /// prepares the next, and a link of a chain needs no kernel object.
  cl_kernel ready_kernel();

  /// Whether no argument has been set since then.
  bool is_ready() const { return is_stale_.none(); }

 private:
  /// More than fit the 1024 bytes of arguments that every device allows.
  static constexpr size_t kMaxParameters = 128;

  void set_word(size_t word, cl_int value);

  const Context* context_;
  const Launch* launch_;
  Handle<cl_kernel> kernel_{nullptr, nullptr};
  std::vector<Buffer> images_;
  std::vector<cl_mem> bases_;
  std::vector<cl_int> words_;
  std::bitset<kMaxParameters> is_stale_;
};

}  // namespace treadle::opencl
