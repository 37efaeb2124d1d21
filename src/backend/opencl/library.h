// Building kernels, each distinct one once.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "backend/opencl/context.h"
#include "backend/opencl/source.h"
#include "backend/shared_cache.h"

namespace treadle::opencl {

using ProgramPointer = std::shared_ptr<const Handle<cl_program>>;

class Library {
 public:
  Library(const Context& context, const Traits& traits);

  /// For each source, a built program that holds it. Those that are new are built in parallel.
  std::vector<ProgramPointer> build(std::span<const KernelSource> sources);

  /// Notes the sizes of the kernel that fills some `role` in a model, and makes those into
  /// arguments that have differed before. New input shapes then soon find their kernels already
  /// built.
  void mark_varying_sizes(Hash role, Kernel& kernel);

 private:
  struct SizeHistory {
    std::int32_t first_value;
    bool varies = false;
  };

  const Context& context_;
  std::string options_;
  backend::SharedCache<Handle<cl_program>> programs_;
  std::map<Hash, SizeHistory> sizes_;
};

}  // namespace treadle::opencl
