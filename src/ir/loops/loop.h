// Loops. The body is a source graph of its own, so its shapes may change from one iteration to the
// next.
#pragma once

#include "ir/source_graph.h"

namespace treadle::ir {

struct Loop {
  /// From (state..., invariants...) to (continue condition, next state..., scan outputs...).
  SourceGraph body;
  size_t state_count = 0;

  size_t collected_count() const { return body.outputs.size() - 1 - state_count; }
};

struct LoopCounts {
  size_t state = 0;
  size_t invariants = 0;
  size_t collected = 0;
};

/// The loop whose body is one composite.
std::shared_ptr<const Loop> make_loop(Composite body, const LoopCounts& counts,
                                      OriginPointer origin);

/// A while loop with the initial condition `go`. Gives the final state, and then each scan output,
/// whose values from all iterations are stacked along a new first axis.
Values repeat(const std::shared_ptr<const Loop>& loop, Value go, Values state,
              const Values& invariants);

}  // namespace treadle::ir
