// Finding out that a while loop only counts, so that it can be a Scan.
#pragma once

#include "ir/loops/loop.h"

namespace treadle::ir {

/// What `repeat` gives for a loop that runs at least once, as one Scan over its counters, which a
/// backend runs without the host's help. A counter is an integer of the state that starts as a
/// known value, and that each iteration changes by the same amount.
///
/// It gives nothing unless the condition follows from the counters, and all that decides a shape or
/// a branch is the same in every iteration. `min_steps` is at least 2.
Values repeat_as_scan(const Loop& loop, const Values& state, const Values& invariants,
                      int64_t min_steps);

}  // namespace treadle::ir
