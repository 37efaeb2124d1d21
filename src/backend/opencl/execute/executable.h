// All that compiling a graph decides: launches, their arguments, and where its tensors lie. All
// that may depend on symbolic sizes is an index into the values that its SizeEvaluator gives.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backend/backend.h"
#include "backend/opencl/codegen/chain_source.h"
#include "backend/opencl/compile/program_cache.h"
#include "backend/opencl/compile/weights.h"
#include "core/symbolic/evaluator.h"

namespace treadle::opencl {

/// A buffer that a kernel is given: one of weights, or else one of the arenas.
struct Base {
  ResidentPointer weights;
  size_t arena = 0;
  size_t port = ir::kNone;              ///< The one for which a run may give another buffer.
  std::optional<DataType> pixels = {};  ///< Those of the image through which the arena is read.
};

/// Its arguments are in the order that KernelSource describes.
struct Launch {
  ProgramPointer program;
  std::string name;
  std::vector<Base> bases;
  std::vector<SizeIndex> offsets;
  std::vector<SizeIndex> sizes;
  std::array<SizeIndex, 3> groups;
  size_t work_items;
  /// With more work-groups than this along the first axis, it is launched in slices.
  size_t max_groups = SIZE_MAX;

  ir::OriginPointer origin;
  /// Whether the host waits for it. What is queued cannot be cancelled, so the queue is kept short.
  bool is_awaited = false;

  Grid grid(const SizeValues& values) const;
};

/// A chain serves shapes with up to so many times the work-groups for which it was planned.
inline constexpr size_t kChainGrowth = 4;

/// One launch that stands for several consecutive ones, its links. See chain.cl.
struct Chain {
  struct Link {
    size_t kind;
    std::vector<size_t> buffers = {};  ///< Which of the chain's each of its bases is.
  };

  ProgramPointer program = nullptr;
  std::string name = {};
  size_t first_launch = 0;
  std::vector<Link> links = {};
  ChainLayout layout = {};
  size_t planned_groups = 0;

  size_t end_launch() const { return first_launch + links.size(); }
};

/// A value that is an input of the graph or holds an output. It has a place in an arena, but a run
/// may bind the caller's buffer instead, to save a copy.
struct Port {
  struct Use {
    size_t launch;
    size_t base;
    size_t offset;
  };

  size_t arena;
  SizeIndex arena_offset;
  std::vector<Use> uses = {};
  size_t transfers = 0;
};

/// An input or output of the graph.
struct Transfer {
  size_t port;
  SizeIndex offset;  ///< Within the port's value, in bytes.
  SizeIndex bytes;
  bool owns_port;  ///< Whether the caller's buffer may be bound as the port.
  SizeIndex staging_offset;
  bool is_in_front;  ///< Of the first arena, at its staging offset.
};

struct Executable {
  std::vector<Launch> launches;
  std::vector<Chain> chains;
  std::vector<backend::KernelInfo> kernels;  ///< One for each launch.
  std::vector<ResidentPointer> weights;      ///< Held so that other Executables find them.
  std::vector<Port> ports;
  std::vector<Transfer> inputs;
  std::vector<Transfer> outputs;
  SizeEvaluator sizes;
  /// There is one arena, unless that would be larger than the device's largest buffer.
  std::vector<SizeIndex> arena_bytes;
  SizeIndex staging_bytes = 0;  ///< It starts as the first arena does.
  bool shares_host_memory = false;
  bool uses_host_memory_in_place = false;
  bool uses_command_buffers = false;
  size_t launches_between_flushes = 0;
  /// False for a trial, whose random inputs may hold bad indices and divisors.
  bool fails_on_bad_data = true;

  /// Is told the first launch whose result overflowed a half, and the run then ends with
  /// `needs_recompiling`. If it is empty, overflows are ignored.
  std::function<void(size_t launch)> on_overflow;

  /// Is told the size of a work-group that the driver has refused. If it returns true, the run ends
  /// with `needs_recompiling`, and else with an error.
  std::function<bool(size_t work_items)> on_refusal;
};

using ArenaSizes = SmallVector<size_t, 2>;

/// An Executable for one set of shapes.
struct ShapedExecutable {
  explicit ShapedExecutable(Executable compiled)
      : executable(std::make_shared<const Executable>(std::move(compiled))),
        values(executable->sizes.hints()) {}
  ShapedExecutable(const ShapedExecutable& other, IntegerSpan symbols)
      : executable(other.executable), values(executable->sizes.values(symbols)) {}

  size_t operator[](SizeIndex index) const { return values[index]; }
  ArenaSizes arena_sizes() const;

  std::shared_ptr<const Executable> executable;
  SizeValues values;
};

}  // namespace treadle::opencl
