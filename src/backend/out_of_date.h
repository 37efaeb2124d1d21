// A Program's way to say that it should not have been compiled as it was.
#pragma once

namespace treadle::backend {

/// Thrown by a run from which the Backend has learnt better, such as that a tensor needs float32.
/// The outputs are void. The graph is to be compiled again and run again, which ends in time.
struct OutOfDate {};

}  // namespace treadle::backend
