// Choosing the nodes of a subgraph that treadle takes.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "litert/partition.h"

namespace treadle::plugins::litert {

struct Claim {
  Indices nodes;

  /// Each by the index of its first node. The host will group `nodes` in just this way.
  std::map<int, std::shared_ptr<Partition>> partitions;

  /// The operators of the other nodes, each with the reason for one of them.
  std::map<std::string, std::string> left;
};

/// Takes all that treadle can run. `graph` is all of a subgraph.
Claim claim_nodes(const Graph& graph, const Options& options);

}  // namespace treadle::plugins::litert
