// Operators that hold graphs.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "import/onnx/operators.h"
#include "ir/loops/loop.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"
#include "ir/ops/scan.h"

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

/// One iteration of a Loop. Its inputs are those of ONNX's body (iteration, condition,
/// variables..., captures) and then the limit; the first two are state along with the variables.
///
/// As in ONNX Runtime, the body can stop a Loop that has no condition to start with: that is how
/// exporters write `break`. And it gets its first two inputs in the rank that it declares.
Values loop_iteration(const Subgraph& body, const Arguments& in) {
  Values inputs = part_of(in.all(), 0, in.size() - 1);
  for (const size_t index : {0, 1}) inputs[index] = with_rank(in[index], body.input_ranks[index]);
  Values outputs = expand(*body.graph, in.builder(), inputs);
  outputs[0] = reshape(outputs[0], {});
  const Value next_iteration = in[0] + 1;
  outputs.insert(outputs.begin(),
                 {less(next_iteration, in.all().back()) & outputs[0], next_iteration});
  return outputs;
}

Composite import_loop(NodeReader& node) {
  const size_t state_count = std::max<size_t>(node.input_count(), 2);
  const bool has_limit = node.has_input(0);
  const bool has_condition = node.has_input(1);
  const Subgraph body = node.subgraph("body");
  require(body.input_ranks.size() >= 2, "its body has too few inputs");
  require(body.graph->outputs.size() >= state_count - 1, "its body has too few outputs");
  const auto loop = make_loop(
      [=](const Arguments& in) { return loop_iteration(body, in); },
      {state_count, body.capture_count + 1, body.graph->outputs.size() - (state_count - 1)},
      node.origin());
  return [=](const Arguments& in) {
    const auto scalar = [&](DataType dtype, double x) {
      return full(in.builder(), {dtype, {}}, x);
    };
    const Value limit = has_limit ? reshape(in[0], {}) : scalar(DataType::int64, INFINITY);
    Values state = {scalar(DataType::int64, 0),
                    has_condition ? reshape(in[1], {}) : scalar(DataType::boolean, 1)};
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

  /// `x` has the steps along its first axis.
  Value in_direction(size_t sequence, const Value& x) const {
    return directions[sequence] == 0 ? x : reverse(x, 0);
  }
};

struct ScanOperator {
  Subgraph body;
  size_t state_count;
  Sequences inputs;
  Sequences outputs;

  /// `operands` are the state and then the sequences.
  Values over(const Values& operands, const Arguments& in) const {
    Values sequences;
    for (size_t index = 0; index < inputs.axes.size(); ++index) {
      const Value sequence = move_axis(operands[state_count + index], inputs.axes[index], 0);
      sequences.push_back(inputs.in_direction(index, sequence));
    }
    const auto step = [&](Values arguments, const Values& entries) {
      arguments.insert(arguments.end(), entries.begin(), entries.end());
      return body.expand(in, arguments);
    };
    Values results = scan(step, part_of(operands, 0, state_count), sequences);
    for (size_t index = 0; index < outputs.axes.size(); ++index) {
      Value& collected = results[state_count + index];
      collected = move_axis(outputs.in_direction(index, collected), 0, outputs.axes[index]);
    }
    return results;
  }

  /// In opset 8, all have a batch axis, and the first input may give each of its entries a length.
  /// What is collected is zero past that.
  Values over_batch(const Arguments& in) const {
    const Value first_sequence = in[1 + state_count];
    const int64_t batch = first_sequence.size(0);
    const int64_t longest = first_sequence.size(1);
    const Integers lengths = in[0] ? in[0].integers() : Integers();
    require(!in[0] || std::ssize(lengths) == batch, "it needs a length for each of its batch");
    std::vector<Values> parts(state_count + outputs.axes.size());
    unroll(in.builder(), batch, [&](int64_t row) {
      const int64_t length = in[0] ? lengths[row] : longest;
      require(length >= 0 && length <= longest, "a length of {} does not suit its input", length);
      Values operands;
      for (size_t index = 0; index < state_count + inputs.axes.size(); ++index) {
        const Value own = entry(in[1 + index], 0, row);
        operands.push_back(index < state_count ? own : slice(own, 0, 0, length));
      }
      for (size_t index = 0; const Value& result : over(operands, in)) {
        parts[index].push_back(index < state_count ? result
                                                   : pad_axis(result, 0, 0, longest - length));
        ++index;
      }
    });
    Values results;
    for (const Values& part : parts) results.push_back(stack(part, 0));
    return results;
  }
};

Composite import_scan(NodeReader& node) {
  const bool has_batch = node.opset() < 9;
  const auto sequence_count = static_cast<size_t>(node.integer("num_scan_inputs"));
  const size_t operand_count = node.input_count() - (has_batch && node.input_count() > 0 ? 1 : 0);
  require(sequence_count >= 1 && sequence_count <= operand_count, "it has too few inputs");
  const size_t state_count = operand_count - sequence_count;
  const Subgraph body = node.subgraph("body");
  require(body.graph->outputs.size() >= state_count, "its body has too few outputs");
  const ScanOperator op{
      body, state_count,
      Sequences::read(node, "scan_input_axes", has_batch ? "directions" : "scan_input_directions",
                      sequence_count),
      Sequences::read(node, "scan_output_axes", "scan_output_directions",
                      body.graph->outputs.size() - state_count)};
  return [=](const Arguments& in) { return has_batch ? op.over_batch(in) : op.over(in.all(), in); };
}

}  // namespace

OperatorTable control_flow_operators() {
  return {{"If", import_if}, {"Loop", import_loop}, {"Scan", import_scan}};
}

}  // namespace treadle::onnx
