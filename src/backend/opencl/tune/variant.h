// A kernel variant: one method and tiling for a fused op. An estimate or the tuner chooses one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace treadle::opencl {

/// How a gemm is tiled. A work-group computes one tile of the result, and its workers are
/// work-items or, on tensor cores, warps.
struct Tiling {
  int tile_rows = 1;
  int tile_columns = 4;
  /// Each worker holds this many of the tile's sums in registers. Columns come in fours.
  int item_rows = 1;
  int item_columns = 4;
  /// Split-K within a work-group: this many workers share each sum, interleaved along K.
  int local_split_k = 1;
  /// How much of K is brought into local memory at a time; on tensor cores in bytes, and for dot
  /// products in words. With 0, none is.
  int staged_k = 0;
  /// This many work-groups share each tile, and a second kernel adds their sums.
  int split_k = 1;
  /// Whether the work-items of a subgroup share the operands that they read. 0 or 1.
  int uses_subgroups = 0;

  int workers() const {
    return tile_rows / item_rows * (tile_columns / item_columns) * local_split_k;
  }

  friend bool operator==(const Tiling&, const Tiling&) = default;
};

/// The cache stores these as they are.
struct Variant {
  enum class Method : std::int32_t {
    buffers,
    images,  ///< Weights and activations are read through the texture cache, where they can be.
    tensor_cores,
    winograd,
    subgroups,  ///< Of a reduction or attention. A gemm's use of them is a matter of its tiling.
  };

  /// That of a gemm. kernels/gemm/arithmetic/ has a file for each but the last.
  enum class Arithmetic : std::int32_t {
    plain,
    half,
    dot_products,
    floats,
    split,  ///< On tensor cores: each float32 is the sum of two TF32, which keeps its precision.
  };

  Method method = Method::buffers;
  Tiling tiling = {};
  /// Whether the groups of a fused op that could also run apart are one kernel. 0 or 1.
  std::int32_t is_fused = 0;
  /// Of a work-group whose work-items are independent. This is small enough that a small tensor
  /// still spreads over many compute units.
  std::int32_t work_items = 128;
  Arithmetic arithmetic = Arithmetic::plain;
  /// The neighbouring pixels that each work-item of a pool or a depthwise convolution takes.
  std::int32_t strip = 1;

  /// Whether it rounds as the plain variant does, but for the order of its sums.
  bool is_exact() const {
    if (method == Method::tensor_cores) return arithmetic == Arithmetic::split;
    return method != Method::winograd && arithmetic != Arithmetic::half;
  }

  friend bool operator==(const Variant&, const Variant&) = default;
};

struct Candidate {
  Variant variant;
  double nanoseconds = 0;  ///< Estimated. Only the ratios among one fused op's candidates matter.
};

/// The most promising first.
using Candidates = std::vector<Candidate>;

/// Sorted by estimated time. Those that tie keep their order.
inline Candidates ranked(Candidates list) {
  std::ranges::stable_sort(list, {}, &Candidate::nanoseconds);
  return list;
}

}  // namespace treadle::opencl
