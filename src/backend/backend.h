// What the runtime asks of a backend.
//
// Weights, compiled code and run state are three objects. A Backend holds the packed weights, a
// Program is immutable, and all that a run changes is in a Workspace.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/common/speeds.h"
#include "core/error.h"
#include "core/memory/device_memory.h"
#include "ir/graph.h"
#include "treadle/devices.h"

namespace treadle::backend {

/// The scratch memory of one run at a time. It grows to suit each Program that it serves.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  virtual ~Workspace() = default;
};

/// One of the kernels that a Program runs.
struct KernelInfo {
  std::string method;
  std::vector<size_t> nodes;  ///< The nodes that it computes, the main one first.
  bool continues = false;     ///< Whether it is a further launch for the previous kernel's nodes.
};

/// When a kernel ran, in milliseconds from the start of its Program's run.
struct Interval {
  double start = 0;
  double end = 0;
};

enum class RunResult : std::uint8_t {
  complete,
  /// The outputs are void, since the Backend has learnt from this run, for instance that a tensor
  /// overflows a half. Compile the graph again and repeat the run. That ends after a few times.
  needs_recompiling,
};

/// One partition of a model, compiled. It runs one set of shapes: if the graph has symbolic sizes,
/// their hints.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  /// Fills `outputs`, and waits until they are complete. Both lists have the graph's types, and
  /// each tensor is in host memory or in the Backend's own. `workspace` comes from that Backend.
  /// Unless `times` is empty, it receives those of the kernels. It calls check_interrupt between
  /// them.
  virtual RunResult run(Workspace& workspace, std::span<const Tensor> inputs,
                        std::span<Tensor> outputs, std::span<Interval> times) const = 0;

  /// In the order in which they run. A node that none lists costs nothing: it is read in place.
  virtual const std::vector<KernelInfo>& kernels() const = 0;

  virtual size_t scratch_bytes() const = 0;

  /// Of a graph with symbolic sizes: the Program for these values of the symbols, for which the
  /// guards hold. It only works out sizes and offsets, and shares its code and weights with this.
  virtual std::unique_ptr<Program> reshape(IntegerSpan /*symbols*/) const {
    fail(ErrorCode::internal, "this Program has no symbolic sizes");
  }
};

/// The memory of a device that does not compute in the host's. What it gives may outlive it.
class MemorySpace {
 public:
  MemorySpace() = default;
  MemorySpace(const MemorySpace&) = delete;
  MemorySpace& operator=(const MemorySpace&) = delete;
  virtual ~MemorySpace() = default;

  virtual Memory allocate(size_t bytes) const = 0;
  /// Host memory that the device reads and writes directly.
  virtual Memory allocate_pinned(size_t bytes) const = 0;
  /// Whether its Programs can use that memory, which another Session may have allocated.
  virtual bool holds(const DeviceMemory& memory) const = 0;
};

/// For each node that a backend cannot run, by its index, why not: such as "lacks float64".
using Refusals = std::map<size_t, std::string>;

/// Outlives its Programs and Workspaces. Only `compile` and `measure` need a lock around them.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const Device& device() const = 0;

  /// What it does not refuse, it compiles.
  virtual Refusals refusals(const ir::Graph& /*graph*/) const { return {}; }

  /// Whether it takes some nodes only together with others. It is then asked again about each
  /// partition that it is to get, since that may hold but a part of them.
  virtual bool claims_subgraphs() const { return false; }

  /// Whether `compile` must get the node as a graph of its own, as a loop that the host drives.
  virtual bool needs_own_program(const ir::Node& /*node*/) const { return false; }

  virtual Speeds measure() { return measure_speeds(*this); }

  /// The milliseconds of each node, given what `measure` has found.
  virtual std::vector<double> estimate(const ir::Graph& graph, const Speeds& speeds) const {
    return estimate_times(graph, speeds);
  }

  /// No node of `graph` reads or gives an empty value. Each output is computed, and listed once.
  /// Whatever it relies on about symbolic sizes becomes a guard.
  virtual std::unique_ptr<Program> compile(const ir::Graph& graph) = 0;

  virtual std::unique_ptr<Workspace> make_workspace() const = 0;

  /// Null if it computes in host memory.
  virtual const MemorySpace* memory() const { return nullptr; }
};

}  // namespace treadle::backend
