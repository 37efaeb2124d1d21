// From generated kernels to Executables: placing values, uploading weights, and building.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/opencl/compile/listing.h"
#include "backend/opencl/execute/executable.h"

namespace treadle::opencl {

class Linker {
 public:
  Linker(const Context& context, const DeviceInfo& device, CachePointer cache)
      : context_(context),
        device_(device),
        program_cache_(context, device, std::move(cache)),
        weights_(context) {}

  /// An Executable for each listing, unless one of its kernels is left out. The caller supplies
  /// what concerns the graph: each launch's origin and nodes, and the waits. `traits` are those for
  /// which the kernels were generated, and may allow less than the device's.
  std::vector<std::optional<Executable>> link(std::span<const Listing> listings,
                                              const Traits& traits, OnFailure on_failure);

 private:
  void rehearse(const Executable& executable) const;

  const Context& context_;
  const DeviceInfo& device_;
  ProgramCache program_cache_;
  Weights weights_;
};

}  // namespace treadle::opencl
