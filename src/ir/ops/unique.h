// The distinct entries along an axis. Their count decides the results' shapes.
#pragma once

#include "ir/graph_builder.h"

namespace treadle::ir {

struct Unique {
  Value entries;
  Value first_positions;  ///< For each distinct entry, where it first comes in x.
  Value groups;           ///< For each entry of x, which distinct one it is.
  Value counts;
};

/// They come in ascending order if `sorted`, else in the order of their first positions.
Unique unique(const Value& x, int64_t axis, bool sorted);

}  // namespace treadle::ir
