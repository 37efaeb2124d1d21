// The subgraphs of the host's model, as a delegate sees them while it is being applied.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "litert/host_api.h"
#include "litert/model_file.h"

namespace treadle::plugins::litert {

using Indices = std::vector<int>;

/// Throws if a call to the host has failed.
void check(host::Status status, const std::string& action);

/// Throws an Error with the code `unsupported`.
[[noreturn]] void refuse(const std::string& reason);

struct Node {
  int index;
  int code;
  std::string name;  ///< Of its builtin or custom operator.
  std::span<const int> inputs;
  std::span<const int> outputs;
  std::span<const int> intermediates;
  const void* builtin_options;
  std::span<const char> custom_options;
};

/// Some or all nodes of a subgraph, in an order in which they can run.
struct Graph {
  host::Context* context;
  std::vector<Node> nodes;
  Indices inputs = {};
  Indices outputs = {};

  const host::Tensor& tensor(int index) const { return context->tensors[index]; }
};

/// The nodes that are left in its plan. The host does not tell its inputs and outputs.
Graph read_graph(host::Context& context);

/// The subgraphs that those nodes call. Each is read when it is first asked for.
class Callees {
 public:
  explicit Callees(host::Context& caller) : caller_(caller) {}

  /// Refuses if the host does not show it, or not the file that lists its inputs and outputs.
  const Graph& at(int index);

  /// How many subgraphs the model has. It is known once a callee has been read.
  std::optional<size_t> subgraph_count() const;

 private:
  host::Context& caller_;
  std::optional<ModelFile> file_;
  std::map<int, Graph> graphs_;
};

}  // namespace treadle::plugins::litert
