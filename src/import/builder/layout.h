// Reordering channels, as between the Builder's two layouts and the one that the primitives have.
#pragma once

#include "ir/ops/movement.h"
#include "treadle/layer_options.h"

namespace treadle::building {

inline ir::Value from_layout(const ir::Value& x, Layout layout) {
  return layout == Layout::channels_first ? to_channels_last(x) : x;
}

inline ir::Value to_layout(const ir::Value& x, Layout layout) {
  return layout == Layout::channels_first ? to_channels_first(x) : x;
}

/// Reads the axis as [groups, rest], and transposes that.
ir::Value shuffle_channels(const ir::Value& x, int64_t groups, int64_t axis);

}  // namespace treadle::building
