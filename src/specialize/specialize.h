// Expanding a source graph into primitives, for given input types, whose sizes may be symbols.
//
// With the types known, shape arithmetic folds away. But a composite may need something
// that only a run can give: the contents of a value, such as a count of detections or an If's
// condition, or the results of a loop. That is a graph break. What has been built so far becomes a
// segment. Once that has run, the rest is specialised on the value, from the node that needed it.
#pragma once

#include <optional>
#include <vector>

#include "ir/loops/loop.h"
#include "specialize/resume_point.h"
#include "specialize/symbolic_builder.h"

namespace treadle::runtime {

/// An output of a node of the user's file, which an observer is shown.
struct Observed {
  ir::OriginPointer origin;
  size_t output;
};

/// Why a segment ends before its source graph does.
struct GraphBreak {
  ResumePoint resume;

  /// The segment's outputs are the next one's inputs, and then this many "subjects", which are what
  /// the break needs: the value whose contents a composite reads, or the inputs of `loop`.
  size_t subject_count = 1;

  /// If not null, the subjects are this loop's condition to start, its state, and those of its
  /// invariants for which `invariants` has no constant.
  std::shared_ptr<const ir::Loop> loop;
  std::vector<ir::ConstantPointer> invariants;
};

struct Specialization {
  /// Without a graph break, its outputs are those of the source graph.
  ir::Graph graph;
  /// The graph has one more input for each of these, after all others.
  std::vector<Table> tables;
  std::optional<GraphBreak> graph_break;
  /// The graph has one more output for each of these, after all others.
  std::vector<Observed> observed;
};

/// Expands and optimises the nodes from `start` up to the next graph break, or to the end.
Specialization specialize(const ir::SourceGraph& source, const ResumePoint& start);

}  // namespace treadle::runtime
