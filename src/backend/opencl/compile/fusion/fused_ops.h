// Joining neighbouring groups that one kernel can compute.
#pragma once

#include <span>
#include <vector>

#include "backend/common/fusion.h"
#include "backend/opencl/compile/storage.h"
#include "backend/opencl/driver/traits.h"

namespace treadle::opencl {

struct FusedOp {
  enum class Kind : std::uint8_t {
    single,
    siblings,        ///< Gemms of one input and one size, such as queries, keys and values.
    separable,       ///< A depthwise convolution, and the pointwise one that alone reads it.
    normalized,      ///< A gemm and a norm, whose kernel also does the split-K reduction.
    squeeze_excite,  ///< Perhaps a mean; two small dense layers; and scaling a picture's channels.
    row_products,    ///< Perhaps a norm, and the products of one row that read its result.
    moves,           ///< Small maps, concatenations, pads and updates that share a launch.
  };

  Kind kind;
  std::vector<const backend::Group*> groups;

  /// Those whose results are stored, whatever the variant.
  std::span<const backend::Group* const> storing_groups() const;
};

/// For an Update, the map among `earlier` of whose result it writes one piece, or null. In a launch
/// with that map, it computes the piece again.
const backend::Group* find_map_of_updates(const backend::Group& update,
                                          std::span<const backend::Group* const> earlier);

/// Also adds the routes to `storage`.
std::vector<FusedOp> plan_fused_ops(const ir::Graph& graph, const backend::Schedule& schedule,
                                    const Traits& traits, Storage& storage);

}  // namespace treadle::opencl
