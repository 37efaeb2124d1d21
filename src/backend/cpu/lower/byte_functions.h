// Finding the chains from one 8-bit value to another that a table can stand for, although they pass
// through further 8-bit values. A quantised SiLU does so: its sigmoid is rounded too.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace treadle::cpu {

/// For each value, whether it is 8-bit and need not be stored: it lies within such a chain, or
/// starts one as the result of an integer product, in whose epilogue the table then is.
std::vector<bool> find_tabulated_bytes(const ir::Graph& graph);

}  // namespace treadle::cpu
