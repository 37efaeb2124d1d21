// Sharing a few long tasks, such as builds, among threads that are started for them.
#pragma once

#include <cstddef>
#include <functional>

namespace treadle {

/// Calls `task` with each number below `count`. If any throws, the rest are not begun, and the
/// first exception is thrown here once all threads have ended. A background thread takes only a
/// quarter of the cores, and leaves the others to the user's runs.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace treadle
