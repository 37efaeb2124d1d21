// Writing a source graph out in primitives, for given input types.
//
// With the types known, shape arithmetic folds to constants. But a composite may need the contents
// of a value that only the run can give: a count of detections, an If's condition, a shape that is
// an input. That is a question, and it ends a stage. The runtime runs the stage, and specialises
// the next on the answer, starting again at the node that asked.
#pragma once

#include <optional>
#include <vector>

#include "ir/source_graph.h"

namespace treadle::runtime {

/// Where a stage starts.
struct Checkpoint {
  size_t next_node = 0;

  /// The source values that earlier stages computed, which are the stage's inputs.
  std::vector<std::pair<ir::ValueId, ir::TensorType>> carried;

  /// Those that they folded.
  std::vector<std::pair<ir::ValueId, ir::ConstantPointer>> folded;

  /// The answers to the questions that `next_node` has asked so far, in order.
  std::vector<Tensor> answers;
};

struct Specialization {
  /// If there is a next stage, the outputs are its carried values and then the answer that it
  /// needs. Else they are those of the source graph.
  ir::Graph graph;
  std::optional<Checkpoint> next;
};

Checkpoint first_checkpoint(const ir::SourceGraph& source, std::vector<ir::TensorType> input_types);

Specialization specialize(const ir::SourceGraph& source, const Checkpoint& start);

}  // namespace treadle::runtime
