// Turning a graph into the fewest kernels, by rules that each backend supplies.
//
// Two things fuse. Chains of Elementwise nodes become one expression, which runs as the epilogue of
// the node before them. And Transpose, Slice, Broadcast and Reshape become the strides with which
// the next kernel reads.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "backend/common/nodes.h"
#include "ir/graph.h"
#include "ir/view.h"

namespace treadle::backend {

/// A strided read of a value in memory: an input, a constant, or an earlier group's output.
struct Access {
  ir::ValueId value;
  ir::View view;
  /// Where one view cannot say it all: each of these reads what the next one gives, in row-major
  /// order, and the last reads what `view` gives.
  std::vector<ir::View> outer_views = {};
};

/// Whether it reads all of its value, in the order in which that is stored.
inline bool is_whole(const ir::Graph& graph, const Access& access) {
  return access.outer_views.empty() && access.view.is_dense() &&
         element_count(access.view.shape) == graph.type(access.value).size();
}

/// One operation or leaf of a fused elementwise expression.
struct Term {
  enum class Kind : std::uint8_t {
    anchor,    ///< The element that the anchor has just computed.
    operand,   ///< The element of the group's operand `operand`.
    number,    ///< The float32 constant `number`.
    function,  ///< `op` of the earlier terms `arguments`.
  };

  Kind kind;
  DataType dtype;
  ir::ScalarOp op = ir::ScalarOp::cast;
  std::array<size_t, 3> arguments = {};
  size_t operand = 0;
  float number = 0;
};

/// Nodes that become one kernel.
struct Group {
  /// The main operator, such as a Conv, whose epilogue is the expression. Null for a kernel that is
  /// only elementwise, or a copy.
  const ir::Node* anchor = nullptr;

  /// The anchor's inputs. They are dense unless the rules allow otherwise.
  std::vector<Access> inputs;

  /// The elementwise expression, in order of evaluation. Its last term is the first output. An
  /// anchor's own result is the first term, and a single term means that there is no epilogue.
  std::vector<Term> expression;

  /// What the expression reads, each viewed in the output's shape with any strides. With stacked
  /// views, only the number of elements is sure to be the output's.
  std::vector<Access> operands;

  ir::ValueIds outputs;

  /// The indices of its nodes, the main one first.
  std::vector<size_t> nodes;

  /// The anchor's operator if there is an anchor and it is an `Op`, else null.
  template <typename Op>
  const Op* anchor_as() const {
    return anchor != nullptr ? ir::as<Op>(*anchor) : nullptr;
  }

  /// That of an anchor that is a Conv or a Pool, else null.
  const ir::Window* window() const { return anchor != nullptr ? window_of(*anchor) : nullptr; }
};

struct Schedule {
  std::vector<Group> groups;

  /// Where each output of the graph is once all have run. These are dense.
  std::vector<Access> outputs;
};

struct FusionRules {
  /// Whether an Elementwise node can be part of an expression. One that cannot is an anchor.
  std::function<bool(const ir::Node&)> joins_expression;

  /// Whether an expression can follow this anchor in its kernel.
  std::function<bool(const ir::Node&)> takes_epilogue;

  /// Whether an anchor can read its input number `input` through `view`, which is not dense.
  std::function<bool(const ir::Node&, size_t input, const ir::View& view)> reads_strided;

  /// Whether an Elementwise node's result is stored even if just one expression reads it.
  std::function<bool(const ir::Node&)> ends_expression = [](const ir::Node&) { return false; };

  /// Whether an expression's operands may have outer views, in place of copies. A Gather that only
  /// repeats each entry, as in upsampling, then counts as a view too.
  bool stacks_views = false;
};

/// No expression has more terms or operands than these.
inline constexpr size_t kMaxTerms = 96;
inline constexpr size_t kMaxOperands = 12;

/// The result points into `graph`.
Schedule fuse(const ir::Graph& graph, const FusionRules& rules);

/// How often each value is read, by the groups and as an output.
std::vector<int> count_readers(const ir::Graph& graph, const Schedule& schedule);

}  // namespace treadle::backend
