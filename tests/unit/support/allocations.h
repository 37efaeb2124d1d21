// Counting allocations, for the promise that a repeated run makes none.
#pragma once

#include <cstddef>

namespace treadle::test {

/// By this thread, so far.
std::size_t allocation_count();

}  // namespace treadle::test
