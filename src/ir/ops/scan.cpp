#include "ir/ops/scan.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.h"
#include "core/limits.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// Windows that overlap would take more memory than their source, but not more than so many times.
constexpr int64_t kMaxHoistedCopies = 4;

TensorType entry_type(const Value& sequence) {
  TensorType type = sequence.type();
  type.shape.erase(type.shape.begin());
  return type;
}

/// One step, expanded on placeholders among the nodes of the graph around it. What does not depend
/// on them stays outside the body, and so is computed only once.
class TracedStep {
 public:
  TracedStep(const ScanStep& step, const Values& state, const Values& sequences)
      : builder_(sequences[0].builder()), first_node_(builder_.graph().nodes.size()) {
    Values entries;
    for (const Value& part : state) state_.push_back(add_placeholder(part.type()));
    for (const Value& sequence : sequences) {
      entries.push_back(add_placeholder(entry_type(sequence)));
    }
    outputs_ = builder_.if_known([&] { return step(state_, entries); });
  }

  bool suits_a_body() const {
    const auto is_empty = [&](ValueId value) { return graph().type(value).size() == 0; };
    if (outputs_.empty() || std::ranges::any_of(placeholders_, is_empty)) return false;
    for (size_t index = 0; index < outputs_.size(); ++index) {
      if (is_empty(outputs_[index].id())) return false;
      if (index < state_.size() && outputs_[index].type() != state_[index].type()) return false;
    }
    return std::ranges::none_of(varying_nodes(), [](const Node& node) { return as<Scan>(node); });
  }

  /// Appends the new sequences to `operands`. The Gathers' results become placeholders.
  void hoist_gathers(const IndexForecast& forecast, Size steps, Values& operands) {
    std::set<ValueId> varying(placeholders_.begin(), placeholders_.end());
    for (const Node& node : varying_nodes()) {
      varying.insert(node.outputs.begin(), node.outputs.end());
      const auto* op = as<Gather>(node);
      if (op == nullptr || varying.contains(node.inputs[0])) continue;
      const Value x(builder_, node.inputs[0]);
      const Value indices(builder_, node.inputs[1]);
      if (steps.hint() * indices.size().hint() > kMaxHoistedCopies * x.size(op->axis).hint())
        continue;
      if (const Value all = forecast(indices)) {
        operands.push_back(move_axis(gather(x, all, op->axis), op->axis, 0));
        placeholders_.push_back(node.outputs[0]);
      }
    }
  }

  /// Appends the body's invariants to `operands`.
  Graph extract_body(Values& operands) const {
    Graph body;
    std::map<ValueId, ValueId> renamed;
    const auto define = [&](ValueId value, size_t producer) {
      return renamed[value] = body.add_value({graph().type(value), nullptr, producer});
    };
    // An invariant becomes an input. A constant stays in the body, where a backend can pack it.
    const auto read = [&](ValueId value, bool may_stay) {
      if (renamed.contains(value) && (may_stay || !body.values[renamed[value]].constant)) {
        return renamed[value];
      }
      if (may_stay && graph().values[value].constant) {
        return renamed[value] = body.add_value(graph().values[value]);
      }
      operands.emplace_back(builder_, value);
      return body.inputs.emplace_back(define(value, kNone));
    };
    for (const ValueId value : placeholders_) body.inputs.push_back(define(value, kNone));
    for (Node node : varying_nodes()) {
      for (ValueId& input : node.inputs) input = read(input, true);
      for (ValueId& output : node.outputs) output = define(output, body.nodes.size());
      body.nodes.push_back(std::move(node));
    }
    for (const Value& output : outputs_) body.outputs.push_back(read(output.id(), false));
    return extract(body, body.inputs, body.outputs);
  }

 private:
  Value add_placeholder(const TensorType& type) {
    const Value value = builder_.placeholder(type);
    placeholders_.push_back(value.id());
    return value;
  }

  const Graph& graph() const { return builder_.graph(); }

  /// Those that depend on a placeholder.
  std::vector<Node> varying_nodes() const {
    std::set<ValueId> varying(placeholders_.begin(), placeholders_.end());
    const auto varies = [&](ValueId value) { return varying.contains(value); };
    std::vector<Node> nodes;
    for (const Node& node : std::span(graph().nodes).subspan(first_node_)) {
      if (std::ranges::none_of(node.inputs, varies) || varies(node.outputs[0])) continue;
      varying.insert(node.outputs.begin(), node.outputs.end());
      nodes.push_back(node);
    }
    return nodes;
  }

  GraphBuilder& builder_;
  size_t first_node_;
  ValueIds placeholders_;
  Values state_;
  Values outputs_;
};

/// One step is still expanded, on zeros, for the types of its results.
Values scan_nothing(const ScanStep& step, Values state, const Values& sequences) {
  Values entries;
  for (const Value& sequence : sequences) {
    entries.push_back(full(sequence.builder(), entry_type(sequence), 0));
  }
  const Values outputs = step(state, entries);
  for (const Value& result : std::span(outputs).subspan(state.size())) {
    state.push_back(slice(unsqueeze(result, {0}), 0, 0, 0));
  }
  return state;
}

Values scan_unrolled(const ScanStep& step, Values state, const Values& sequences, bool backwards) {
  const int64_t steps = sequences[0].size(0);
  std::vector<Values> collected;
  unroll(sequences[0].builder(), steps, [&](int64_t count) {
    Values entries;
    for (const Value& sequence : sequences) {
      entries.push_back(entry(sequence, 0, backwards ? steps - 1 - count : count));
    }
    const Values outputs = step(state, entries);
    std::copy_n(outputs.begin(), state.size(), state.begin());
    collected.resize(outputs.size() - state.size());
    kValueLimit.check(steps * std::ssize(collected));
    for (size_t index = 0; index < collected.size(); ++index) {
      collected[index].push_back(outputs[state.size() + index]);
    }
  });
  for (Values& results : collected) {
    if (backwards) std::ranges::reverse(results);
    state.push_back(stack(results, 0));
  }
  return state;
}

}  // namespace

Values scan(const ScanStep& step, const Values& state, const Values& sequences, bool backwards) {
  const Size steps = sequences[0].size(0);
  for (const Value& sequence : sequences) {
    require(sequence.size(0) == steps, "its sequences differ in length");
  }
  if (steps == 0) return scan_nothing(step, state, sequences);
  if (steps == 1) return scan_unrolled(step, state, sequences, backwards);
  const Values results = scan_as_region(step, state, sequences, backwards);
  return results.empty() ? scan_unrolled(step, state, sequences, backwards) : results;
}

Values scan_as_region(const ScanStep& step, const Values& state, const Values& sequences,
                      bool backwards, const IndexForecast& forecast) {
  TracedStep traced(step, state, sequences);
  if (!traced.suits_a_body()) return {};

  Values operands = state;
  operands.insert(operands.end(), sequences.begin(), sequences.end());
  if (forecast) traced.hoist_gathers(forecast, sequences[0].size(0), operands);
  const int64_t sequence_count = std::ssize(operands) - std::ssize(state);
  const Scan op{make_region(traced.extract_body(operands)), std::ssize(state), sequence_count,
                backwards};
  return sequences[0].builder().add(op, operands);
}

}  // namespace treadle::ir
