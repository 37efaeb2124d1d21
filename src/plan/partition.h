// Giving each node to a backend, and cutting the graph into steps that each run on one.
#pragma once

#include <string>
#include <vector>

#include "backend/backend.h"

namespace treadle::plan {

struct Step {
  size_t backend = 0;  ///< An index into the backends.
  ir::Graph graph;

  /// The values of the whole graph that are this one's inputs and outputs.
  ir::ValueIds inputs;
  ir::ValueIds outputs;

  /// For each of its nodes, why it is on this backend.
  std::vector<std::string> reasons;
};

/// Each node goes to the first backend that does not refuse it. Throws, naming every operator that
/// all of them refuse. The steps are in an order in which they can run.
std::vector<Step> partition(const ir::Graph& graph, const backend::Backends& backends);

}  // namespace treadle::plan
