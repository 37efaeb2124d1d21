// Choosing how to share a matrix product out over a device.
#pragma once

#include <span>
#include <string>

#include "backend/opencl/traits.h"
#include "base/shape.h"

namespace treadle::opencl {

struct ProductSize {
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

int64_t work_groups(const Tiling& tiling, const ProductSize& size);

/// How much of the depth a work-group takes in one step, and in all its steps.
inline int64_t depth_step(const Tiling& tiling) {
  return tiling.staged_depth > 0 ? tiling.staged_depth : 4 * tiling.slices;
}
int64_t split_depth(const Tiling& tiling, const ProductSize& size);

/// The Values of local memory that product.cl needs.
int64_t local_values(const Tiling& tiling);

/// The tilings that suit a kind of device, each without splits.
std::span<const Tiling> usual_tilings(bool has_fast_local_memory);

/// The candidate that fits the device and has the lowest estimated time.
Tiling choose_tiling(const ProductSize& size, size_t value_bytes, const Traits& traits);

/// Such as "tiled 64x32".
std::string describe(const Tiling& tiling);

}  // namespace treadle::opencl
