// Choosing the nodes that treadle takes, and cutting them into as few partitions as can be.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "onnxruntime/graph.h"

namespace treadle::plugins::ort {

struct Claim {
  std::vector<Nodes> partitions;
  /// The other nodes, each with the reason.
  std::vector<std::pair<const OrtNode*, std::string>> left;
};

Claim claim(const OrtGraph* graph);

/// The host offers a subgraph before the graph around it. To take nodes from it would rule out
/// taking the If, Loop or Scan whole, so this tells whether that is expected.
bool is_taken_with_parent(const OrtGraph* subgraph, const OrtNode* parent);

/// Empty if no provider has taken it yet.
std::string_view provider_of(const OrtNode* node);

}  // namespace treadle::plugins::ort
