// The LSTM, RNN and SVDF, for one step or a sequence. Their state is in variable tensors.
#include "core/error.h"
#include "import/recurrent_layers.h"
#include "import/tflite/operators.h"
#include "import/tflite/stored_integers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"

namespace treadle::tflite {
namespace {

using namespace ir;                // NOLINT(google-build-using-namespace)
using namespace recurrent_layers;  // NOLINT(google-build-using-namespace)

/// Says that an input is state, and gives the rounding with which it is stored.
Activation keep_as_state(OperatorReader& node, size_t input) {
  node.updates(input);
  return node.input(input).rounding();
}

/// The options with which each kind of LSTM starts.
Lstm read_cell(OperatorReader& node) {
  enum { kActivation, kCellClip, kProjectionClip };
  const Activation activation = node.activation(kActivation);
  return {.activations = {sigmoid, activation, activation},
          .cell_clip = node.real(kCellClip),
          .projection_clip = node.real(kProjectionClip)};
}

/// A gate's bias is added to its product with the input, or else to its normalised sum.
void count_gate_biases_in_steps(OperatorReader& node) {
  const Encoding normalised_sum{.scales = {1.0 / 1024}};
  if (!node.input(0).is_quantised()) return;
  for (size_t gate = 0; gate < GateWeights().size(); ++gate) {
    const size_t norm = kNormScales + gate;
    const bool is_normalised = norm < node.inputs().size() && node.input(norm).is_quantised();
    count_bias_in_steps(node, kBiases + gate, is_normalised ? normalised_sum : node.input(0),
                        node.input(is_normalised ? norm : kInputWeights + gate));
  }
}

Composite import_lstm(OperatorReader& node, StepOrder order) {
  enum { kAsymmetricInputs = 4 };
  constexpr size_t kHiddenIntermediate = 4;
  node.ignore({kAsymmetricInputs});
  Lstm cell = read_cell(node);
  cell.storage = {keep_as_state(node, kOutputState), keep_as_state(node, kCellState)};
  const std::vector<Encoding>& intermediates = node.node().intermediates;
  if (intermediates.size() == kHiddenIntermediate + 1 && intermediates.back().is_quantised()) {
    cell.storage.hidden = intermediates.back().rounding();
    count_bias_in_steps(node, kProjectionBias, intermediates.back(), node.input(kProjection));
  }
  count_gate_biases_in_steps(node);
  return [=](const Arguments& in) { return expand_lstm(in, cell, order); };
}

/// The kernel that has all its weights in one matrix. Its last two outputs are its scratch memory.
Composite import_basic_lstm(OperatorReader& node) {
  enum { kPreviousOutput = 1, kWeights, kBias, kPreviousCells, kInputCount };
  require(node.node().inputs.size() == kInputCount && node.node().outputs.size() == 4,
          "the basic kernel needs five inputs and four outputs");
  Lstm basic = read_cell(node);
  basic.order = {0, 2, 1, 3};
  basic.storage.cells = node.node().outputs[1].rounding();
  for (const size_t input : {kPreviousOutput, kPreviousCells}) {
    if (node.node().is_variable[input]) node.updates(input);
  }
  return [basic, updated = node.updated_inputs()](const Arguments& in) {
    const Values weights = split(in[kWeights], 1, {in[0].size(-1), in[kPreviousOutput].size(-1)});
    Lstm cell = basic;
    cell.recurrent_weights = weights[1];
    const Values state =
        cell(linear(in[0], weights[0], in[kBias]), {in[kPreviousOutput], in[kPreviousCells]});
    const Value joined = concat({in[0], in[kPreviousOutput]}, -1);
    Values results = {state[0], state[1], joined, linear(joined, in[kWeights], in[kBias])};
    for (const size_t input : updated) results.push_back(state[input == kPreviousOutput ? 0 : 1]);
    return results;
  };
}

Composite import_lstm_step(OperatorReader& node) {
  enum { kKernelType = 3 };
  const bool is_basic = node.choice(kKernelType, "kernel_type", {false, true});
  return is_basic ? import_basic_lstm(node) : import_lstm(node, {});
}

Composite import_lstm_sequence(OperatorReader& node) {
  enum { kTimeMajor = 3, kDiagonal = 5 };
  node.expect_default(kDiagonal, "diagonal_recurrent_tensors");
  return import_lstm(node, {.batch_major = !node.flag(kTimeMajor)});
}

/// `activation` is the position of that option, which `asymmetric_quantize_inputs` follows.
Composite import_rnn(OperatorReader& node, int activation, StepOrder order) {
  node.ignore({activation + 1});
  node.updates(kRnnState);
  return [=, function = node.activation(activation)](const Arguments& in) {
    return expand_rnn(in, function, order);
  };
}

Composite import_rnn_sequence(OperatorReader& node) {
  return import_rnn(node, 1, {.batch_major = !node.flag(0)});
}

Composite import_bidirectional(OperatorReader& node, const Bidirectional& layout, bool batch_major,
                               bool merges, const Bidirectional::Layer& layer) {
  for (size_t state = 0; state < 2 * layout.state_count; ++state) {
    node.updates(layout.first_state() + state);
  }
  return [=](const Arguments& in) { return layout.expand(in, batch_major, merges, layer); };
}

Composite import_bidirectional_lstm(OperatorReader& node) {
  enum { kMerges = 3, kTimeMajor, kAsymmetricInputs };
  node.ignore({kAsymmetricInputs});
  const auto layer = [cell = read_cell(node)](const Arguments& in, StepOrder order) {
    return expand_lstm(in, cell, order);
  };
  return import_bidirectional(node, kBidirectionalLstm, !node.flag(kTimeMajor, true),
                              node.flag(kMerges), layer);
}

Composite import_bidirectional_rnn(OperatorReader& node) {
  enum { kTimeMajor, kActivation, kMerges, kAsymmetricInputs };
  node.ignore({kAsymmetricInputs});
  const auto layer = [function = node.activation(kActivation)](const Arguments& in,
                                                               StepOrder order) {
    return expand_rnn(in, function, order);
  };
  // Here each state follows its own layer's weights, and so counts as one of them.
  node.updates(kRnnState);
  node.updates(size_t{2} * kRnnState);
  return import_bidirectional(node, kBidirectionalRnn, !node.flag(kTimeMajor), node.flag(kMerges),
                              layer);
}

Composite import_svdf(OperatorReader& node) {
  enum { kRank, kActivation, kAsymmetricInputs };
  node.ignore({kAsymmetricInputs});
  const int64_t rank = node.integer(kRank);
  const Activation activation = node.activation(kActivation);
  const Activation as_stored = keep_as_state(node, kSvdfState);
  count_bias_in_steps(node, kSvdfBias, node.input(kSvdfState), node.input(kTimeWeights));
  return [=](const Arguments& in) { return expand_svdf(in, rank, activation, as_stored); };
}

}  // namespace

OperatorTable recurrent_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", maybe_hybrid(import_bidirectional_lstm)},
      {"BIDIRECTIONAL_SEQUENCE_RNN", maybe_hybrid(import_bidirectional_rnn)},
      {"LSTM", maybe_hybrid(import_lstm_step)},
      {"RNN", maybe_hybrid([](OperatorReader& node) { return import_rnn(node, 0, {}); })},
      {"SVDF", maybe_hybrid(import_svdf)},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", maybe_hybrid(import_lstm_sequence)},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", maybe_hybrid(import_rnn_sequence)},
  };
}

}  // namespace treadle::tflite
