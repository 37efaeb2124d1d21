// A compiled graph: uploads, a list of launches and downloads, with one wait at the end.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/opencl/kernel.h"
#include "backend/opencl/library.h"
#include "backend/opencl/workspace.h"

namespace treadle::opencl {

struct BufferArgument {
  Location::Kind kind;
  std::shared_ptr<const Buffer> weights;
  cl_long offset;  ///< In elements.
};

struct Launch {
  ProgramPointer program;
  std::string name;
  std::vector<BufferArgument> buffers;
  std::vector<cl_int> sizes;
  std::array<size_t, 3> global;
  std::array<size_t, 3> local;
  ir::OriginPointer origin;
};

/// Where an input or output of the graph is, in bytes.
struct Transfer {
  size_t arena_offset;
  size_t pinned_offset;
  size_t bytes;
};

/// All that compiling decides.
struct Executable {
  std::vector<Launch> launches;
  std::vector<backend::KernelInfo> kernels;  ///< One for each launch.
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
  size_t arena_bytes = 0;
  size_t pinned_bytes = 0;  ///< With 0, transfers go straight to and from the caller's memory.
  bool checks_indices = false;
};

class Program final : public backend::Program {
 public:
  Program(const Context& context, Executable executable)
      : context_(context), executable_(std::make_shared<Executable>(std::move(executable))) {}

  void run(backend::Workspace& workspace, std::span<const Tensor> inputs, std::span<Tensor> outputs,
           std::span<double> milliseconds) const override;

  const std::vector<backend::KernelInfo>& kernels() const override { return executable_->kernels; }
  size_t scratch_bytes() const override { return executable_->arena_bytes; }

 private:
  const Workspace::BoundKernels& bound_kernels(Workspace& workspace) const;

  const Context& context_;
  std::shared_ptr<const Executable> executable_;
};

}  // namespace treadle::opencl
