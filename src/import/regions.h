// Pooling over the regions that a detector proposes. Pictures and results are channels-first.
#pragma once

#include <array>

#include "ir/graph_builder.h"

namespace treadle::regions {

/// The pairs here and below are for the height and the width.
struct Regions {
  ir::Value corners;  ///< [regions, 4]: left, top, right, bottom.
  ir::Value images;   ///< [regions]: the picture that each lies in.
  Sizes bins;
  std::array<double, 2> scales;  ///< From corners to pixels.
};

struct RegionAlignment {
  std::array<int64_t, 2> samples_per_bin;  ///< 0 for one to a pixel.
  bool half_pixel = false;
  bool takes_largest = false;
  bool repeats_edge = false;  ///< Otherwise a sample far outside the picture is zero.
};

/// Combines interpolated samples within each bin.
ir::Value align_regions(const ir::Value& pictures, const Regions& regions,
                        const RegionAlignment& method);

/// The largest pixel of each bin, once the corners are rounded.
ir::Value pool_regions(const ir::Value& pictures, const Regions& regions);

}  // namespace treadle::regions
