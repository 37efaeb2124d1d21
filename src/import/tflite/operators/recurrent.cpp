// The LSTM and RNN, for one step or a sequence. Their state is in variable tensors.
#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

enum class Steps : std::uint8_t { one, time_major, batch_major };

/// Gives the outputs in the layout of `products`, and then the state.
Values run_steps(const Cell& cell, const Value& products, const Values& state, Steps steps) {
  const bool swaps = steps == Steps::batch_major;
  const Value sequence = swaps ? move_axis(products, 1, 0) : with_rank(products, 3);
  auto [outputs, results] = recur(cell, sequence, state);
  if (products.rank() == 2) outputs = entry(outputs, 0, 0);
  results.insert(results.begin(), swaps ? move_axis(outputs, 0, 1) : outputs);
  return results;
}

/// The LSTM's inputs. Those for the gates come in the order of Lstm::Gate.
enum LstmInput : std::uint8_t {
  kInputWeights = 1,
  kRecurrentWeights = 5,
  kPeepholes = 9,  // The candidate has none.
  kBiases = 12,
  kProjection = 16,
  kProjectionBias,
  kOutputState,
  kCellState,
  kNormScales,
};

/// Joins the gates' parts. Without an input gate there are three.
Value all_gates(const Arguments& in, size_t first) {
  Values parts = {in[first], in[first + 1], in[first + 2], in[first + 3]};
  if (!in[kInputWeights]) parts.erase(parts.begin());
  return concat(parts, 0);
}

Values run_lstm(const Arguments& in, Lstm cell, Steps steps) {
  if (!in[kInputWeights]) {
    cell.order = {0, 0, 1, 2};
    cell.part_count = 3;
    cell.coupling = Lstm::Coupling::input_from_forget;
  }
  cell.recurrent_weights = all_gates(in, kRecurrentWeights);
  cell.peepholes = {in[kPeepholes], in[kPeepholes + 1], Value(), in[kPeepholes + 2]};
  for (size_t gate = 0; gate < cell.norm_scales.size(); ++gate) {
    cell.norm_scales.at(gate) = in[kNormScales + gate];
    cell.norm_biases.at(gate) = in[kBiases + gate];
  }
  cell.projection = in[kProjection];
  cell.projection_bias = in[kProjectionBias];
  const bool adds_bias_first = !cell.norm_scales[Lstm::forget_gate];
  const Value products = linear(in[0], all_gates(in, kInputWeights),
                                adds_bias_first ? all_gates(in, kBiases) : Value());
  return run_steps(cell, products, {in[kOutputState], in[kCellState]}, steps);
}

Composite import_lstm(OperatorReader& node, Steps steps) {
  enum { kActivation, kCellClip, kProjectionClip, kAsymmetricInputs = 4 };
  node.ignore({kAsymmetricInputs});
  require(node.node().inputs.size() > kCellState, "it has too few inputs");
  node.updates(kOutputState);
  node.updates(kCellState);
  const auto as_stored = [&](size_t input) -> Activation {
    return [encoding = node.node().inputs[input]](const Value& x) {
      return encoding.decode(encoding.encode(x));
    };
  };
  const Activation activation = node.activation(kActivation);
  const Lstm cell{.activations = {sigmoid, activation, activation},
                  .cell_clip = node.real(kCellClip),
                  .projection_clip = node.real(kProjectionClip),
                  .storage = {as_stored(kOutputState), as_stored(kCellState)}};
  return [=](const Arguments& in) { return run_lstm(in, cell, steps); };
}

Composite import_lstm_step(OperatorReader& node) {
  node.expect_default(3, "kernel_type");
  return import_lstm(node, Steps::one);
}

Composite import_lstm_sequence(OperatorReader& node) {
  enum { kTimeMajor = 3, kDiagonal = 5 };
  node.expect_default(kDiagonal, "diagonal_recurrent_tensors");
  return import_lstm(node, node.flag(kTimeMajor) ? Steps::time_major : Steps::batch_major);
}

/// `activation` is the position of that option, which `asymmetric_quantize_inputs` follows.
Composite import_rnn(OperatorReader& node, int activation, Steps steps) {
  enum { kWeights = 1, kRecurrent, kBias, kState };
  node.ignore({activation + 1});
  node.updates(kState);
  return [=, function = node.activation(activation)](const Arguments& in) {
    const Cell cell = [&](const Value& input, const Values& state) {
      return Values{function(input + linear(state[0], in[kRecurrent]))};
    };
    return run_steps(cell, linear(in[0], in[kWeights], in[kBias]), {in[kState]}, steps);
  };
}

Composite import_rnn_sequence(OperatorReader& node) {
  return import_rnn(node, 1, node.flag(0) ? Steps::time_major : Steps::batch_major);
}

}  // namespace

OperatorTable recurrent_operators() {
  return {{"LSTM", import_lstm_step},
          {"RNN", [](OperatorReader& node) { return import_rnn(node, 0, Steps::one); }},
          {"UNIDIRECTIONAL_SEQUENCE_LSTM", import_lstm_sequence},
          {"UNIDIRECTIONAL_SEQUENCE_RNN", import_rnn_sequence}};
}

}  // namespace treadle::tflite
