// All that compiling a graph decides: launches, their arguments, and where its tensors lie.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/opencl/commands.h"
#include "backend/opencl/kernel.h"
#include "backend/opencl/library.h"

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
  Grid grid;
  ir::OriginPointer origin;
  /// Whether the host waits for it. What is queued cannot be cancelled, so the queue is kept short.
  bool is_awaited = false;
};

/// A value that is an input of the graph or holds an output. It has a place in the arena, but in a
/// run any other buffer may stand in for that.
struct Port {
  struct Use {
    size_t launch;
    size_t buffer;   ///< Which of the launch's.
    cl_long offset;  ///< In elements, from the value's start.
  };

  size_t arena_offset;
  std::vector<Use> uses = {};
};

/// An input or output of the graph.
struct Transfer {
  size_t port;
  size_t offset;  ///< Within the port's value, in bytes.
  size_t bytes;
  bool owns_port;  ///< Whether its own memory may stand in for the port's.
  size_t staging_offset;
};

struct Executable {
  std::vector<Launch> launches;
  std::vector<backend::KernelInfo> kernels;  ///< One for each launch.
  std::vector<Port> ports;
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
  size_t arena_bytes = 0;
  size_t staging_bytes = 0;
  bool shares_host_memory = false;
  bool checks_indices = false;
};

/// Each buffer is followed by its offset, and the sizes come last.
void set_arguments(const Api& api, cl_kernel kernel, const Launch& launch, cl_mem arena,
                   cl_mem status);
void set_buffer(const Api& api, cl_kernel kernel, size_t index, cl_mem buffer, cl_long offset);

}  // namespace treadle::opencl
