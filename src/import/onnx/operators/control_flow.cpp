// Operators that hold graphs.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/limits.h"
#include "import/onnx/operators.h"
#include "ir/loop.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

Values part_of(const Values& values, size_t first, size_t count) {
  const auto part = std::span(values).subspan(first, count);
  return {part.begin(), part.end()};
}

/// Only the branch that is taken is ever expanded, so the two may differ in their shapes.
Composite import_if(NodeReader& node) {
  const Subgraph then_branch = node.subgraph("then_branch");
  const Subgraph else_branch = node.subgraph("else_branch");
  return [=](const Arguments& in) {
    return (in[0].integer() != 0 ? then_branch : else_branch).expand(in);
  };
}

/// One turn of a Loop. Its inputs are those of ONNX's body (turn, condition, variables...,
/// captures) and then the limit; the first two are state along with the variables.
Values loop_turn(const SourceGraph& body, bool heeds_condition, const Arguments& in) {
  Values outputs = expand(body, in.builder(), part_of(in.all(), 0, in.size() - 1));
  const Value next_turn = in[0] + 1;
  const Value within_limit = less(next_turn, in.all().back());
  const Value go = heeds_condition ? within_limit & outputs[0] : within_limit;
  outputs.insert(outputs.begin(), {go, next_turn});
  return outputs;
}

Composite import_loop(NodeReader& node) {
  const size_t state_count = std::max<size_t>(node.input_count(), 2);
  const Subgraph body = node.subgraph("body");
  require(body.graph->outputs.size() >= state_count - 1, "its body has too few outputs");
  const bool heeds_condition = node.has_input(1);
  const auto loop = make_loop(
      [=](const Arguments& in) { return loop_turn(*body.graph, heeds_condition, in); },
      {state_count, body.capture_count + 1, body.graph->outputs.size() - (state_count - 1)},
      node.origin());
  const size_t given = node.input_count();
  return [=](const Arguments& in) {
    const auto scalar = [&](DataType dtype, double x) {
      return full(in.builder(), {dtype, {}}, x);
    };
    const Value limit = given > 0 && in[0] ? reshape(in[0], {}) : scalar(DataType::int64, INFINITY);
    Values state = {scalar(DataType::int64, 0),
                    heeds_condition ? in[1] : scalar(DataType::boolean, 1)};
    for (size_t index = 2; index < state_count; ++index) state.push_back(in[index]);
    Values invariants = body.captures(in);
    invariants.push_back(limit);
    const Values results = repeat(loop, less(0, limit) & state[1], state, invariants);
    return part_of(results, 2, results.size() - 2);
  };
}

/// The axis and direction of each of a Scan's sequences. Both default to 0.
struct Sequences {
  Integers axes;
  Integers directions;

  static Sequences read(NodeReader& node, std::string_view axes, std::string_view directions,
                        size_t count) {
    Sequences result{node.integers(axes), node.integers(directions)};
    for (Integers* list : {&result.axes, &result.directions}) {
      if (list->empty()) list->resize(count);
      require(list->size() == count, "its axes or directions do not suit its sequences");
    }
    return result;
  }

  int64_t position(size_t sequence, int64_t step, int64_t steps) const {
    return directions[sequence] == 0 ? step : steps - 1 - step;
  }
};

/// Its length is a size, and so known: the steps are written out.
Values scan(const Arguments& in, const Subgraph& body, size_t state_count, const Sequences& inputs,
            const Sequences& outputs) {
  const int64_t steps = in[state_count].size(inputs.axes[0]);
  kValueLimit.check(checked_product(steps, std::ssize(outputs.axes) + 1));
  Values state = part_of(in.all(), 0, state_count);
  std::vector<Values> collected(outputs.axes.size(), Values(std::max<int64_t>(steps, 1)));
  // Without any step, one is still expanded on zeros, for the types of what it would collect.
  write_out(in.builder(), std::max<int64_t>(steps, 1), [&](int64_t step) {
    Values arguments = state;
    for (size_t index = 0; index < inputs.axes.size(); ++index) {
      const Value sequence = in[state_count + index];
      const int64_t axis = inputs.axes[index];
      require(sequence.size(axis) == steps, "its sequences differ in length");
      arguments.push_back(steps == 0 ? entry(pad_axis(sequence, axis, 0, 1), axis, 0)
                                     : entry(sequence, axis, inputs.position(index, step, steps)));
    }
    const Values results = body.expand(in, arguments);
    if (steps > 0) state = part_of(results, 0, state_count);
    for (size_t index = 0; index < collected.size(); ++index) {
      const int64_t position = outputs.position(index, step, std::max<int64_t>(steps, 1));
      collected[index][position] = results[state_count + index];
    }
  });
  for (size_t index = 0; index < collected.size(); ++index) {
    const int64_t axis = outputs.axes[index];
    state.push_back(slice(stack(collected[index], axis), axis, 0, steps));
  }
  return state;
}

Composite import_scan(NodeReader& node) {
  if (node.opset() < 9) fail(ErrorCode::unsupported, "its form in opset 8 is not supported");
  const auto sequence_count = static_cast<size_t>(node.integer("num_scan_inputs"));
  require(sequence_count >= 1 && sequence_count <= node.input_count(), "it has too few inputs");
  const size_t state_count = node.input_count() - sequence_count;
  const Subgraph body = node.subgraph("body");
  require(body.graph->outputs.size() >= state_count, "its body has too few outputs");
  const auto inputs =
      Sequences::read(node, "scan_input_axes", "scan_input_directions", sequence_count);
  const auto outputs = Sequences::read(node, "scan_output_axes", "scan_output_directions",
                                       body.graph->outputs.size() - state_count);
  return [=](const Arguments& in) { return scan(in, body, state_count, inputs, outputs); };
}

}  // namespace

OperatorTable control_flow_operators() {
  return {{"If", import_if}, {"Loop", import_loop}, {"Scan", import_scan}};
}

}  // namespace treadle::onnx
