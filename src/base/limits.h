// The fixed limits on a model. docs/reliability.md states them; all are far above real models.
#pragma once

#include <cstdint>

namespace treadle {

/// No size, stride or padding may exceed this, so sums of a few of them cannot overflow.
inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 48;

}  // namespace treadle
