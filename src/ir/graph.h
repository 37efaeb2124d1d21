// The graph: nodes in an order in which they can run, and values that are each assigned once.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/constant.h"
#include "ir/primitives.h"
#include "ir/tensor_type.h"
#include "treadle/error.h"

namespace treadle::ir {

/// An index into a graph's values.
using ValueId = size_t;
using ValueIds = SmallVector<ValueId, 4>;

/// An optional input or output that was left out; also the producer of an input or a constant.
inline constexpr size_t kNone = std::numeric_limits<size_t>::max();

/// The node in the user's file from which a node comes.
struct Origin {
  std::string name;
  std::string op;
  std::vector<std::string> output_names = {};  ///< Where the file names them.

  /// A copy of `error` whose message starts with this node's name.
  Error blame(const Error& error) const;
};
using OriginPointer = std::shared_ptr<const Origin>;

/// Whether a small error in a value can become a large one. See passes/sensitivity.h.
enum class Sensitivity : std::uint8_t {
  none,
  /// It must stay exact where plain arithmetic is, and keep its denormals, but it may be rounded.
  indirect,
  /// It goes on to a divisor, root, logarithm, rounding or comparison, with no product between.
  direct,
};

struct ValueInfo {
  TensorType type;
  ConstantPointer constant;
  size_t producer = kNone;  ///< An index into the graph's nodes.
  Sensitivity sensitivity = Sensitivity::none;
};

template <typename Operator>
struct BasicNode {
  Operator op;
  ValueIds inputs;
  ValueIds outputs;
  OriginPointer origin;
};

template <typename Operator>
struct BasicGraph {
  std::vector<ValueInfo> values;
  std::vector<BasicNode<Operator>> nodes;
  ValueIds inputs;
  ValueIds outputs;

  const TensorType& type(ValueId value) const { return values[value].type; }
  const Sizes& shape(ValueId value) const { return values[value].type.shape; }
  bool is_constant(ValueId value) const { return values[value].constant != nullptr; }
  bool is_sensitive(ValueId value) const { return values[value].sensitivity != Sensitivity::none; }

  ValueId add_value(ValueInfo info = {}) {
    values.push_back(std::move(info));
    return values.size() - 1;
  }
};

/// A graph of primitives, in which every value has its type. Passes and backends see only these.
using Node = BasicNode<Primitive>;
using Graph = BasicGraph<Primitive>;

/// A graph inside a primitive.
struct Region : Graph {};

inline std::shared_ptr<const Region> make_region(Graph graph) {
  return std::make_shared<const Region>(Region{std::move(graph)});
}

/// The node's operator if it is an `Op`, else null.
template <typename Op>
const Op* as(const Node& node) {
  return std::get_if<Op>(&node.op);
}

/// Of a node that is a Scan.
inline Size step_count(const Graph& graph, const Node& node) {
  return graph.shape(node.inputs[std::get<Scan>(node.op).state_count])[0];
}

/// How often each value is read, by nodes and as an output of the graph.
std::vector<int> count_uses(const Graph& graph);

/// The key and the bytes of each distinct constant, sorted.
using ConstantSizes = std::vector<std::pair<Hash, size_t>>;

/// Those of its regions too.
ConstantSizes constant_sizes(const Graph& graph);

/// The graph that computes `outputs` from `inputs` with those of `graph`'s nodes that it needs.
Graph extract(const Graph& graph, const ValueIds& inputs, const ValueIds& outputs);

}  // namespace treadle::ir
