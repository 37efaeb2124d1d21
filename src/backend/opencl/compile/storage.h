// How one graph's values are stored, and how exactly its kernels must compute.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "backend/common/fusion.h"

namespace treadle::opencl {

/// A step on the way from an element's position in one tensor to its position in the next.
struct Move {
  /// The element at each row-major position in its shape goes to where the view has that.
  ir::View view;
  /// For a roll, whose view is a dense matrix: how far each row is rotated.
  std::optional<Size> shift = {};
  /// A group whose expression is then applied at the new position, or null. The element stands for
  /// its anchor's result, or else for its operand `given`.
  const backend::Group* map = nullptr;
  size_t given = ir::kNone;
};

/// Where the elements of a value go that has no memory of its own.
struct Route {
  ir::ValueId home;
  std::vector<Move> moves;
};

struct Storage {
  explicit Storage(const ir::Graph& graph) {
    for (const ir::ValueInfo& value : graph.values) dtypes.push_back(value.type.dtype);
  }

  /// All the way to the value in whose memory this one's elements end up.
  Route route_of(ir::ValueId value) const {
    Route whole{value, {}};
    for (auto next = routes.find(value); next != routes.end(); next = routes.find(whole.home)) {
      whole.home = next->second.home;
      whole.moves.insert(whole.moves.end(), next->second.moves.begin(), next->second.moves.end());
    }
    return whole;
  }

  ir::ValueId home_of(ir::ValueId value) const { return route_of(value).home; }

  /// The group that is applied on that way, or null.
  const backend::Group* map_after(ir::ValueId value) const {
    for (const Move& move : route_of(value).moves) {
      if (move.map != nullptr) return move.map;
    }
    return nullptr;
  }

  /// For each value. A float32 may be stored as a float16.
  std::vector<DataType> dtypes;

  /// By the value where each starts. Its home may have a route in turn.
  std::map<ir::ValueId, Route> routes;

  /// The gemms that may take their weights in half precision, and what converts those weights.
  std::set<const ir::Node*> half_gemms;
  std::function<ir::ConstantPointer(const ir::ConstantPointer&)> to_half;

  /// The values that would be halves if a run had not overflowed.
  std::set<ir::ValueId> widened;

  bool fast_math = false;
};

}  // namespace treadle::opencl
