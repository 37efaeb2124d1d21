// Nodes of the host's graph as a Model. They are written as a TFLite file in memory, so that the
// importer, with all that it knows of each operator, serves the delegate too.
#pragma once

#include "litert/host_graph.h"
#include "treadle/model.h"

namespace treadle::plugins::litert {

struct WrittenModel {
  /// Its inputs and outputs are the graph's, in that order. No two tensors have one name.
  Model model;

  /// The host's other subgraphs that have become part of it.
  std::vector<const host::Context*> callees;

  /// Whether it has resource variables, which the Model then keeps by itself.
  bool has_resources;
};

/// Throws if treadle cannot load the result.
WrittenModel write_model(const Graph& graph, Callees& callees);

}  // namespace treadle::plugins::litert
