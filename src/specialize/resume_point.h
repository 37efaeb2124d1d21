// Where in a source graph a segment starts, and what is known there.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/source_graph.h"
#include "ir/symbolic_graph.h"
#include "specialize/size_arithmetic.h"

namespace treadle::runtime {

using Types = std::vector<ir::TensorType>;

/// What a graph break was waiting for: the contents of a value, or the types of a loop's results
/// or of a value that is kept through it. Contents that are a SizeList may become symbols.
using ResolvedValue = std::variant<Tensor, SizeList, Types>;

/// The tensor may be the caller's memory, so this keeps a copy.
ResolvedValue resolved_contents(const Tensor& tensor);

/// The names of the tensors to show to an observer. If it is empty, all that are not constant.
using Watch = std::set<std::string>;
using WatchPointer = std::shared_ptr<const Watch>;

/// A segment's inputs are the `carried` values, and then what `next_node` has kept so far, such as
/// its loops' results.
struct ResumePoint {
  size_t next_node = 0;

  /// The source values that earlier segments computed, and those that they folded.
  std::vector<std::pair<ir::ValueId, ir::TensorType>> carried;
  std::vector<std::pair<ir::ValueId, ir::ConstantPointer>> folded;
  std::vector<std::pair<ir::ValueId, SizeList>> lists;

  /// One for each graph break that `next_node` has caused, and each value it has kept, in order.
  std::vector<ResolvedValue> resolved_values;
  /// For each of those, a key for the request that it answers. A GraphBreak has one more, its own.
  std::vector<Hash> requests;
  WatchPointer watch = nullptr;
  bool is_loop_body = false;
};

/// The start of a source graph. Its last inputs take `constants`, where those are not null, and all
/// other inputs take `types`.
ResumePoint start_of(const ir::SourceGraph& source, const Types& types,
                     std::span<const ir::ConstantPointer> constants);

/// Visits all that may become a symbol: each axis of a type, and each element of a SizeList. Those
/// of the resolved values come last.
void for_each_size(ResumePoint& point, const ir::SizeVisitor& visit);
void for_each_size(ResolvedValue& resolved, const ir::SizeVisitor& visit);

/// Extends `key` by all but those sizes.
Hash key_without_sizes(const ResumePoint& point, Hash key);
Hash key_without_sizes(const ResolvedValue& resolved, Hash key);
Hash key_without_sizes(DataType dtype, size_t rank, Hash key);

}  // namespace treadle::runtime
