// From a graph to an Executable: fuse, generate kernels, place values, build, and upload weights.
#pragma once

#include "backend/arena.h"
#include "backend/opencl/executable.h"

namespace treadle::opencl {

class Compiler {
 public:
  Compiler(const Context& context, Traits traits)
      : context_(context), traits_(std::move(traits)), library_(context, traits_) {}

  const Traits& traits() const { return traits_; }

  Executable compile(const ir::Graph& graph);

 private:
  /// A kernel, and the index of the group that it belongs to.
  struct GroupKernel {
    size_t group;
    Kernel kernel;
  };

  std::vector<GroupKernel> generate_all(const ir::Graph& graph, const backend::Schedule& schedule);
  BufferArgument resolve(const Location& location, const backend::Arena& arena, size_t scratch);

  const Context& context_;
  Traits traits_;
  Library library_;
  backend::SharedCache<Buffer> weights_;
};

}  // namespace treadle::opencl
