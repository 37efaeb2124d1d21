// The tilings of a gemm that fit a device, and the estimated time of each.
#pragma once

#include <string>

#include "backend/opencl/driver/traits.h"
#include "backend/opencl/tune/variant.h"
#include "core/shape.h"

namespace treadle::opencl {

struct GemmShape {
  Size batches;
  Size rows;
  Size columns;
  Size k_size;

  GemmShape hints() const { return {batches.hint(), rows.hint(), columns.hint(), k_size.hint()}; }
};

/// What the estimates need to know of a product.
struct GemmCost {
  GemmShape size;       ///< At its hints.
  int64_t value_bytes;  ///< Of a sum; on tensor cores, of an operand.
  /// The reads that each element of the lhs takes, if it is computed and not stored.
  int64_t lhs_reads = 1;
  bool may_split = true;
  bool is_lhs_gathered = false;   ///< Whether its elements are read one by one.
  bool is_rhs_gathered = false;   ///< On tensor cores, these two mean that it is not just copied.
  bool has_taps = false;          ///< Whether neighbouring rows read much the same elements.
  bool has_zero_points = false;   ///< Whether those of the weights are needed in the inner loop.
  bool has_word_operands = true;  ///< Whether each is 32 bits in a register.
};

/// The work-items that share a tile on tensor cores.
inline constexpr int64_t kWarp = 32;

/// With K as the arithmetic counts it.
inline GemmShape in_operands(GemmShape size, Variant::Arithmetic arithmetic) {
  if (arithmetic == Variant::Arithmetic::dot_products) size.k_size = ceil_divide(size.k_size, 4);
  return size;
}

Size work_groups(const Tiling& tiling, const GemmShape& size);

/// How much of K a work-group takes, in whole steps of `step`.
inline Size split_size(const Tiling& tiling, const GemmShape& size, int64_t step) {
  return round_up(ceil_divide(size.k_size, tiling.split_k), step);
}

/// How much of K gemm.cl takes in one step.
inline int64_t k_step(const Tiling& tiling) {
  return tiling.staged_k > 0 ? tiling.staged_k : 4 * tiling.local_split_k;
}

/// The Values of local memory that gemm.cl needs.
int64_t local_values(const Variant& variant);

/// How many blocks of its operands gemm_tensor_cores.cl has in local memory at once.
int64_t tensor_stages(const Tiling& tiling, const Traits& traits);

/// Those that fit the device, in no order. There is always one of the first kind.
Candidates plain_tilings(const GemmCost& gemm, const Traits& traits,
                         Variant::Arithmetic arithmetic = Variant::Arithmetic::plain);
Candidates tensor_tilings(const GemmCost& gemm, const Traits& traits,
                          Variant::Arithmetic arithmetic);

/// Such as "tiled 64x32".
std::string describe(const Variant& variant);

}  // namespace treadle::opencl
