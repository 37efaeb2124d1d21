// The generated kernels of a graph, and where it takes and gives its tensors.
#pragma once

#include <vector>

#include "backend/opencl/codegen/kernel.h"

namespace treadle::opencl {

struct Listing {
  /// The kernels of each fused op, in order.
  std::vector<Kernels> fused_ops;

  /// An input or output of the Executable: a range of bytes in a value.
  struct Endpoint {
    Location location;
    Size bytes;
  };
  std::vector<Endpoint> inputs = {};
  std::vector<Endpoint> outputs = {};

  /// Whether several launches may become one chain or one command buffer. Neither can be queued
  /// again before it is done, as a Scan's body is.
  bool may_join_launches = false;
};

}  // namespace treadle::opencl
