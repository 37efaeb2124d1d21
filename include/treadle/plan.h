// Where and how a Session computes each node, and how long that takes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "treadle/export.h"

namespace treadle {

/// The steps of a run, in order. The wording of `op`, `method` and `reason` may change.
struct Plan {
  struct Node {
    std::string name;                 ///< The node's name in the model's file.
    std::string op;                   ///< Its operator there.
    std::string method;               ///< How the backend computes it.
    std::string reason;               ///< Why it is here, and not on another backend.
    std::vector<std::string> inputs;  ///< The names of the nodes whose results it reads.
  };

  /// A tensor that is copied between the host and a step's device.
  struct Transfer {
    bool is_upload = false;
    std::size_t bytes = 0;
    double estimated_ms = 0;
  };

  /// Nodes that one device computes in one go. Nodes that were folded away appear in no step.
  struct Step {
    std::string backend;
    std::string device;
    double estimated_ms = 0;  ///< For one pass through it, with its transfers.
    /// How often a run passes through it. Before any run, each branch of an If counts half.
    double repeats = 1;
    std::vector<Node> nodes;
    std::vector<Transfer> transfers;
  };

  std::vector<Step> steps;
  double estimated_ms = 0;

  /// The memory for intermediate values that each concurrent run needs, over all devices.
  std::size_t scratch_bytes = 0;

  TREADLE_API std::string to_json() const;
};

/// The time that one kernel took in one run.
struct KernelTime {
  std::string node;  ///< The name of the node that the kernel is built around.
  std::string backend;
  std::string method;
  double start_ms = 0;  ///< From the start of the run.
  double milliseconds = 0;
  double operations = 0;  ///< Arithmetic by the operator's definition; a multiply-add is two.
  double bytes = 0;       ///< The size of its inputs and outputs.
};

}  // namespace treadle
