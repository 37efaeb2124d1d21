// Primitives and graphs as text.
#pragma once

#include <string>

#include "ir/graph.h"

namespace treadle::ir {

/// Such as "Transpose([0, 2, 1])".
std::string describe(const Primitive& primitive);

/// One line for each input and node, and one for the outputs.
std::string describe(const Graph& graph);

std::string_view name_of(Reduction reduction);

}  // namespace treadle::ir
