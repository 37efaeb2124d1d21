// Composites that call whole graphs, whose inputs are those of the node.
#pragma once

#include <memory>

#include "ir/loops/loop.h"

namespace treadle {

using GraphPointer = std::shared_ptr<const ir::SourceGraph>;

/// The node's first input chooses the graph, which gets the other inputs.
ir::Composite if_composite(GraphPointer if_true, GraphPointer if_false);

/// Both graphs take the state and then the invariants, and `body` gives the next state. `condition`
/// gives whether to go on; any further outputs replace the last parts of the state.
ir::Composite while_composite(GraphPointer condition, GraphPointer body,
                              const ir::LoopCounts& counts, ir::OriginPointer origin);

}  // namespace treadle
