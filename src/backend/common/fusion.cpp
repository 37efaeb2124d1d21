#include "backend/common/fusion.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/numbers.h"

namespace treadle::backend {
namespace {

using ir::Node;
using ir::ValueId;

constexpr size_t kUsualTerms = 16;

/// If the node is a Gather that takes each entry equally often and in order: that view of its
/// input.
std::optional<ir::View> as_repetition(const ir::Graph& graph, const Node& node) {
  const auto* op = ir::as<ir::Gather>(node);
  if (op == nullptr || !graph.values[node.inputs[1]].constant) return std::nullopt;
  const auto [outer, size, inner] = split_at(graph.shape(node.inputs[0]), op->axis);
  const int64_t count = graph.type(node.inputs[1]).size();
  if (graph.values[node.inputs[0]].constant || !size.is_constant() || count % size.hint() != 0) {
    return std::nullopt;
  }
  const int64_t times = count / size.hint();
  const Tensor indices = graph.values[node.inputs[1]].constant->load();
  for (int64_t at = 0; const int64_t index : ir::numbers_of<int64_t>(indices)) {
    if (index != at++ / times) return std::nullopt;
  }
  return ir::View{{outer, size, times, inner}, {size * inner, inner, 0, 1}};
}

/// Works from the last node to the first, so that a node is computed only once a group needs it.
class Fuser {
 public:
  Fuser(const ir::Graph& graph, const FusionRules& rules)
      : graph_(graph), rules_(rules), uses_(count_uses(graph)), needed_(graph.values.size()) {
    accesses_.reserve(graph.values.size());
    for (ValueId value = 0; value < graph.values.size(); ++value) {
      accesses_.push_back(stored(value));
    }
    for (const Node& node : graph.nodes) {
      if (is_view(node.op)) accesses_[node.outputs[0]] = view_through(node);
      const auto view = rules.stacks_views ? as_repetition(graph, node) : std::nullopt;
      if (view) repetitions_[node.outputs[0]] = {node.inputs[0], *view};
    }
  }

  Schedule run() {
    Schedule schedule;
    for (const ValueId output : graph_.outputs) schedule.outputs.push_back(read(output, false));
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
      const auto is_needed = [&](ValueId output) { return needed_[output]; };
      if (std::ranges::any_of(graph_.nodes[index].outputs, is_needed)) {
        schedule.groups.push_back(group_ending_at(index));
      }
    }
    std::ranges::reverse(schedule.groups);
    return schedule;
  }

 private:
  Access stored(ValueId value) const { return {value, ir::View::dense(graph_.shape(value))}; }

  Access view_through(const Node& node) const {
    const Access& input = accesses_[node.inputs[0]];
    if (const auto view = apply_view(node.op, input.view)) return {input.value, *view};
    return {node.inputs[0], ir::View::dense(graph_.shape(node.outputs[0]))};
  }

  /// How to read a value: through its strides if that will do, else from a dense copy.
  Access access_to(ValueId value, bool allow_strides) const {
    const Access& access = accesses_[value];
    // Folding leaves a view of a constant only if it is symbolic. Kernels pack whole constants.
    const bool is_constant = graph_.is_constant(access.value);
    return is_constant || (!allow_strides && !access.view.is_dense()) ? stored(value) : access;
  }

  Access read(ValueId value, bool allow_strides) {
    Access access = access_to(value, allow_strides);
    needed_[access.value] = true;
    return access;
  }

  /// Reads past the copies that would lie between it and a value that is stored in any case.
  Access stacked(Access access) const {
    while (rules_.stacks_views) {
      const auto repetition = repetitions_.find(access.value);
      const Access inner =
          repetition != repetitions_.end() ? repetition->second : access_to(access.value, true);
      if (inner.value == access.value) break;
      if (!access.view.is_dense() ||
          element_count(access.view.shape) != element_count(inner.view.shape)) {
        access.outer_views.push_back(access.view);
      }
      access.value = inner.value;
      access.view = inner.view;
    }
    return access;
  }

  bool is_move(const Node& node) const {
    return is_view(node.op) || repetitions_.contains(node.outputs[0]);
  }

  bool joins_expression(const Node& node) const {
    return ir::as<ir::Elementwise>(node) != nullptr && rules_.joins_expression(node);
  }

  Group group_ending_at(size_t root) {
    const Node& node = graph_.nodes[root];
    Group group{.outputs = node.outputs, .nodes = {root}};
    if (is_move(node)) {
      add_operand(group, accesses_[node.outputs[0]]);
    } else if (joins_expression(node)) {
      absorb_producers(group);
      write_expression(group);
    } else {
      group.anchor = &node;
      write_expression(group);
    }
    return group;
  }

  /// Adds each node whose result only the group reads. Going from the latest to the earliest, all
  /// of a node's readers that can join have done so when its own turn comes.
  void absorb_producers(Group& group) const {
    std::map<size_t, int> reads_by_producer;
    size_t max_leaves = 1;
    size_t max_terms = 1;
    const auto count_reads = [&](const Node& node) {
      max_leaves += node.inputs.size() - 1;
      max_terms += node.inputs.size();
      for (const ValueId input : node.inputs) {
        if (is_number(input)) --max_leaves;
        const size_t producer = graph_.values[input].producer;
        if (producer != ir::kNone) ++reads_by_producer[producer];
      }
    };
    count_reads(graph_.nodes[group.nodes[0]]);

    size_t anchor = ir::kNone;
    while (!reads_by_producer.empty()) {
      const auto [index, reads] = *reads_by_producer.rbegin();
      reads_by_producer.erase(index);
      const Node& node = graph_.nodes[index];
      const ValueId result = node.outputs[0];
      if (node.outputs.size() > 1 || reads != uses_[result] || is_move(node) ||
          rules_.ends_expression(node) || graph_.shape(result) != graph_.shape(group.outputs[0])) {
        continue;
      }
      // A node takes the place of a leaf, and adds at most three.
      const bool has_room = max_leaves + 2 <= kMaxOperands && max_terms + 3 <= kMaxTerms;
      if (joins_expression(node) && has_room) {
        group.nodes.push_back(index);
        count_reads(node);
      } else if (anchor == ir::kNone && !joins_expression(node) && rules_.takes_epilogue(node)) {
        anchor = index;
        group.anchor = &node;
      }
    }
    if (anchor != ir::kNone) group.nodes.push_back(anchor);
    std::ranges::reverse(group.nodes);
  }

  void write_expression(Group& group) {
    SmallVector<ValueId, kUsualTerms> values;  // What each term stands for.
    group.expression.reserve(2 * group.nodes.size());
    for (const size_t index : group.nodes) {
      const Node& node = graph_.nodes[index];
      Term term{.kind = Term::Kind::anchor, .dtype = graph_.type(node.outputs[0]).dtype};
      if (&node == group.anchor) {
        read_anchor_inputs(group);
      } else {
        term.kind = Term::Kind::function;
        term.op = std::get<ir::Elementwise>(node.op).op;
        for (size_t argument = 0; argument < node.inputs.size(); ++argument) {
          const ValueId input = node.inputs[argument];
          const size_t position = std::ranges::find(values, input) - values.begin();
          if (position == values.size()) {
            values.push_back(input);
            add_leaf(group, input);
          }
          term.arguments.at(argument) = position;
        }
      }
      values.push_back(node.outputs[0]);
      group.expression.push_back(term);
    }
  }

  void read_anchor_inputs(Group& group) {
    group.inputs.reserve(group.anchor->inputs.size());
    for (const ValueId input : group.anchor->inputs) {
      const ir::View& view = accesses_[input].view;
      const bool allow_strides =
          !view.is_dense() && rules_.reads_strided(*group.anchor, group.inputs.size(), view);
      group.inputs.push_back(read(input, allow_strides));
    }
  }

  bool is_number(ValueId value) const {
    const ir::ValueInfo& info = graph_.values[value];
    return info.constant && info.type.dtype == DataType::float32 && info.type.size() == 1;
  }

  void add_leaf(Group& group, ValueId value) {
    if (!is_number(value)) return add_operand(group, access_to(value, true));
    const float number = graph_.values[value].constant->load().values<float>()[0];
    group.expression.push_back({Term::Kind::number, DataType::float32, {}, {}, 0, number});
  }

  void add_operand(Group& group, Access access) {
    access.view = apply_view(ir::Broadcast{graph_.shape(group.outputs[0])}, access.view).value();
    access = stacked(std::move(access));
    needed_[access.value] = true;
    group.expression.push_back({.kind = Term::Kind::operand,
                                .dtype = graph_.type(access.value).dtype,
                                .operand = group.operands.size()});
    group.operands.push_back(std::move(access));
  }

  const ir::Graph& graph_;
  const FusionRules& rules_;
  std::vector<int> uses_;
  std::vector<Access> accesses_;
  std::map<ValueId, Access> repetitions_;
  std::vector<bool> needed_;
};

}  // namespace

Schedule fuse(const ir::Graph& graph, const FusionRules& rules) {
  return Fuser(graph, rules).run();
}

std::vector<int> count_readers(const ir::Graph& graph, const Schedule& schedule) {
  std::vector<int> readers(graph.values.size());
  for (const Group& group : schedule.groups) {
    for (const Access& input : group.inputs) ++readers[input.value];
    for (const Access& operand : group.operands) ++readers[operand.value];
  }
  for (const Access& output : schedule.outputs) ++readers[output.value];
  return readers;
}

}  // namespace treadle::backend
