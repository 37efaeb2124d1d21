// The LSTM, RNN and SVDF. They are TFLite's, but their state is among their inputs and outputs.
#include <array>

#include "core/error.h"
#include "import/nnapi/operations.h"
#include "import/recurrent_layers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"

namespace treadle::nnapi {
namespace {

using namespace ir;                // NOLINT(google-build-using-namespace)
using namespace recurrent_layers;  // NOLINT(google-build-using-namespace)

constexpr size_t kGateCount = 4;

/// `layer` has the inputs up to the state. In `in`, the activation and the two clips start at
/// `options`, and the scales of the gates' norms at `norms`.
Values lstm_layer(const Call& in, Values layer, size_t options, size_t norms, StepOrder order) {
  layer.resize(kNormScales);
  for (size_t gate = 0; gate < kGateCount; ++gate) layer.push_back(in[norms + gate]);
  const Activation activation = in.activation(options);
  const Lstm cell{.activations = {sigmoid, activation, activation},
                  .cell_clip = in.real(options + 1),
                  .projection_clip = in.real(options + 2)};
  return expand_lstm({in.builder(), layer}, cell, order);
}

/// Its first output is scratch memory, whose contents are not defined.
Results lstm_step(const Call& in) {
  enum { kOptions = 20, kNorms = 23 };
  const Values results = lstm_layer(in, in.all(), kOptions, kNorms, {});
  const Value cells = results[2];
  const int64_t gates = in[kInputWeights] ? 4 : 3;
  const Value scratch =
      full(in.builder(), {cells.dtype(), {cells.size(0), cells.size(1) * gates}}, 0);
  return Values{scratch, results[1], cells, results[0]};
}

Results lstm_sequence(const Call& in) {
  enum { kOptions = 20, kTimeMajor = 23, kNorms };
  return lstm_layer(in, in.all(), kOptions, kNorms, {.batch_major = !in.flag(kTimeMajor)});
}

Results bidirectional_lstm(const Call& in) {
  enum { kOptions = 48, kMerges = 51, kTimeMajor, kForwardNorms, kBackwardNorms = 57 };
  return kBidirectionalLstm.expand(
      in, !in.flag(kTimeMajor), in.flag(kMerges), [&](const Arguments& layer, StepOrder order) {
        const size_t norms = order.backwards ? kBackwardNorms : kForwardNorms;
        return lstm_layer(in, layer.all(), kOptions, norms, order);
      });
}

/// Android joins the weights as recurrent and input, but what they multiply as input and recurrent.
/// Its conformance cases expect that, so it is done here too.
Results lstm_of_16_bits(const Call& in) {
  enum { kForInput = 1, kForOutput = 5, kGateBiases = 9, kCells = 13, kOutput };
  Values rows;
  Values biases;
  for (size_t gate = 0; gate < kGateCount; ++gate) {
    const Encoding& weights = in.inputs[kForInput + gate];
    require(in.inputs[0].is_quantised() && weights.is_quantised(), "it needs quantised inputs");
    rows.push_back(concat({in[kForOutput + gate], in[kForInput + gate]}, 1));
    biases.push_back(accumulator_encoding(in.inputs[0], weights, DataType::int32)
                         .decode(in[kGateBiases + gate]));
  }
  const Values weights = split(concat(rows, 0), 1, {in[0].size(-1), in[kOutput].size(-1)});
  const Lstm cell{.recurrent_weights = weights[1], .activations = {sigmoid, ir::tanh, ir::tanh}};
  const Values state =
      cell(linear(in[0], weights[0], concat(biases, 0)), {in[kOutput], in[kCells]});
  return Values{state[1], state[0]};
}

Results rnn_sequence(const Call& in) {
  enum { kActivation = 5, kTimeMajor };
  return expand_rnn(in, in.activation(kActivation),
                    {.batch_major = in.integer_or(kTimeMajor, 1) == 0});
}

Results bidirectional_rnn(const Call& in) {
  enum { kActivation = 12, kTimeMajor, kMerges };
  return kBidirectionalRnn.expand(in, !in.flag(kTimeMajor), in.flag(kMerges),
                                  [&](const Arguments& layer, StepOrder order) {
                                    return expand_rnn(layer, in.activation(kActivation), order);
                                  });
}

/// TFLite shifts each filter's memory before a step, and NNAPI after it.
Results svdf(const Call& in) {
  enum { kRank = 5, kActivation };
  const auto shifted = [&](const Value& state, int64_t places) {
    const Value filters = reshape(state, {-1, in[kTimeWeights].size(1)});
    return reshape(pad_axis(filters, 1, places, -places), state.shape());
  };
  Values layer = in.all();
  layer.resize(kSvdfState);
  layer.push_back(shifted(in[kSvdfState], 1));
  const Values results = expand_svdf({in.builder(), layer}, in.integer(kRank),
                                     in.activation(kActivation), std::identity());
  return Values{shifted(results[1], -1), results[0]};
}

}  // namespace

std::span<const Operation> recurrent_operations() {
  static constexpr auto kTable = std::to_array<Operation>({
      {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
      {"LSTM", lstm_step},
      {"QUANTIZED_16BIT_LSTM", lstm_of_16_bits},
      {"RNN", rnn_sequence},  // After one step, the output is the state.
      {"SVDF", svdf},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm_sequence},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", rnn_sequence},
  });
  return kTable;
}

}  // namespace treadle::nnapi
