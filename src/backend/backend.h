// What the runtime asks of a backend.
//
// Weights, compiled code and run state are three objects. A Backend holds the packed weights, a
// Program is immutable, and all that a run changes is in a Workspace.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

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
  bool continues = false;     ///< Whether it only finishes what the kernel before it began.
};

class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  virtual ~Program() = default;

  /// Fills `outputs`. Both lists have the graph's types, and `workspace` comes from the same
  /// Backend. Unless `milliseconds` is empty, it receives the time of each kernel.
  virtual void run(Workspace& workspace, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                   std::span<double> milliseconds) const = 0;

  /// In the order in which they run. A node that none lists costs nothing: it is read in place.
  virtual const std::vector<KernelInfo>& kernels() const = 0;
  virtual size_t scratch_bytes() const = 0;
};

/// Outlives its Programs and Workspaces. Only `compile` needs a lock around it.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual const Device& device() const = 0;

  /// Why it cannot run the node, or nothing if it can. What it does not refuse, it compiles.
  virtual std::optional<std::string> refusal(const ir::Graph& graph,
                                             const ir::Node& node) const = 0;

  /// No node of `graph` reads or gives an empty value, and each output is a different node's.
  virtual std::unique_ptr<Program> compile(const ir::Graph& graph) = 0;

  virtual std::unique_ptr<Workspace> make_workspace() const = 0;
};

using Backends = std::vector<std::unique_ptr<Backend>>;

}  // namespace treadle::backend
