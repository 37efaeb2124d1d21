// Which backend computes each node of a segment.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "partition/partitions.h"

namespace treadle::runtime {

struct PartitionPlan {
  Assignment assignment;
  Boundary boundary;
  /// The memory in which the segment leaves its results for a loop or for the next segment.
  MemoryId exit = kHostMemory;

  struct Failure {
    size_t backend;
    std::string text;
  };
  /// For each node that has been moved, the backends that failed it or gave it back.
  std::map<size_t, std::vector<Failure>> failures = {};

  /// Whether the segments of other shapes have been dropped for it. That is tried only once.
  bool has_made_room = false;

  /// Null unless the node has failed on that backend.
  const Failure* failure(size_t node, size_t backend) const {
    const auto list = failures.find(node);
    if (list == failures.end()) return nullptr;
    const auto found = std::ranges::find(list->second, backend, &Failure::backend);
    return found == list->second.end() ? nullptr : &*found;
  }
};

struct CompiledPartition : Partition {
  std::shared_ptr<const backend::Program> program;
};

}  // namespace treadle::runtime
