// The one description of a device from which kernels are generated.
#pragma once

#include <cstdint>
#include <vector>

namespace treadle::opencl {

/// How a matrix product is shared out. A work-group computes one tile of the result.
struct Tiling {
  int tile_rows;
  int tile_columns;

  /// Each work-item holds this many of the tile's sums in registers. Columns come in fours.
  int item_rows;
  int item_columns;

  /// This many work-items share each sum, taking turns along the depth.
  int slices;

  /// How much of the depth is brought into local memory at a time. With 0, none is.
  int staged_depth;

  /// This many work-groups share each tile, and a second kernel adds their sums.
  int splits = 1;

  int work_items() const { return tile_rows / item_rows * (tile_columns / item_columns) * slices; }
};

struct Traits {
  int64_t compute_units = 1;
  int64_t most_work_items = 1;  ///< In one work-group.
  int64_t local_memory_bytes = 0;

  /// Whether local memory is a faster memory of its own. On Mali and on CPUs it is not.
  bool has_fast_local_memory = false;
  bool has_float64 = false;
  bool can_divide_exactly = false;
  bool shares_host_memory = false;

  /// The tilings to choose from. Left empty, those that suit the rest.
  std::vector<Tiling> tilings;
};

}  // namespace treadle::opencl
