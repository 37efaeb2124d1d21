// The OpenCL C text of a chain: kernels that run one after another, in one launch.
#pragma once

#include <string>
#include <vector>

#include "backend/opencl/codegen/source.h"

namespace treadle::opencl {

/// What the host and chain.cl must agree on.
struct ChainLayout {
  size_t links = 0;
  size_t buffers = 0;
  size_t work_items = 0;
  /// That any one link has.
  size_t max_bases = 0;
  size_t max_words = 0;
};

struct ChainSource {
  ChainLayout layout;
  std::vector<const KernelSource*> kinds = {};  ///< Each distinct kernel, once.
  bool has_ptx = false;

  Hash key() const;
  std::string name() const;
  std::string text() const;
};

}  // namespace treadle::opencl
