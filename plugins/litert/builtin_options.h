// The host has parsed each operator's options into a C structure. This turns them back.
#pragma once

#include <functional>

#include "litert/flatbuffers.h"
#include "litert/host_graph.h"

namespace treadle::plugins::litert {

/// The node's table of options, which is null if it has none. `renumber` gives the index that a
/// subgraph of the host's has in the new file. It refuses a structure that it does not know.
TableOffset write_options(FlatBuilder& builder, const Node& node,
                          const std::function<int(int subgraph)>& renumber);

}  // namespace treadle::plugins::litert
