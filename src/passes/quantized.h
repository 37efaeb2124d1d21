// Values that are known to stand for 8-bit integers, and how nodes pass that knowledge on.
#pragma once

#include <map>
#include <optional>

#include "ir/graph_builder.h"

namespace treadle::passes {

/// The value (integers - zero_point) * scale, computed in `dtype`.
struct Quantized {
  DataType dtype;
  ir::Value integers;

  // Each is a list of one number, or of one for each entry along `axis`.
  ir::Value zero_point;  ///< Of the integers' type.
  ir::Value scale;       ///< Of `dtype`.
  std::optional<int64_t> axis = std::nullopt;

  /// One of the lists, shaped to broadcast against the integers.
  ir::Value spread(const ir::Value& list) const;
};

/// Follows the integers through a graph while it is built.
class QuantizedValues {
 public:
  /// A constant is looked up in its recipe, so its elements are never computed.
  std::optional<Quantized> find(const ir::Value& value) const;

  /// What a node with these inputs gives, if that is quantised too. A node that only moves or
  /// chooses elements is applied to the integers.
  std::optional<Quantized> follow(const ir::Primitive& primitive, const ir::Values& inputs) const;

  /// Adds the nodes that compute the value, and remembers what it stands for.
  ir::Value dequantize(const Quantized& quantized);

 private:
  std::optional<Quantized> join(const ir::Concat& op, const ir::Values& inputs) const;

  std::map<ir::ValueId, Quantized> known_;
};

}  // namespace treadle::passes
