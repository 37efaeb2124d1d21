#include "import/recurrent_layers.h"

#include "core/limits.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"

namespace treadle::recurrent_layers {

using namespace ir;  // NOLINT(google-build-using-namespace)

Values expand_lstm(const Arguments& in, Lstm cell, StepOrder order) {
  const Values peepholes = {in[kPeepholes], in[kPeepholes + 1], Value(), in[kPeepholes + 2]};
  GateWeights gates;
  for (size_t gate = 0; gate < gates.size(); ++gate) {
    gates.at(gate) = {in[kInputWeights + gate], in[kRecurrentWeights + gate], in[kBiases + gate],
                      peepholes[gate], in[kNormScales + gate]};
  }
  cell.projection = in[kProjection];
  cell.projection_bias = in[kProjectionBias];
  return run_lstm(cell, gates, in[0], {in[kOutputState], in[kCellState]}, order);
}

Values expand_rnn(const Arguments& in, const Activation& function, StepOrder order) {
  const Cell cell = [&](const Value& input, const Values& state) {
    return Values{function(input + linear(state[0], in[kRnnRecurrent]))};
  };
  return run_steps(cell, linear(in[0], in[kRnnWeights], in[kRnnBias]), {in[kRnnState]}, order);
}

Values expand_svdf(const Arguments& in, int64_t rank, const Activation& activation,
                   const Activation& as_stored) {
  const int64_t batch = in[0].size(0);
  const Value past = reshape(in[kSvdfState], {batch, in[kTimeWeights].size(0), -1});
  const Value newest = unsqueeze(as_stored(linear(in[0], in[kFeatureWeights])), {-1});
  const Value memory = concat({slice(past, -1, 1, kMaxSize), newest}, -1);
  const Value filters = reshape(sum(memory * in[kTimeWeights], {-1}), {batch, -1, rank});
  return Values{activation(affine(squeeze(sum(filters, {-1}), {-1}), {}, in[kSvdfBias])),
                reshape(memory, in[kSvdfState].shape())};
}

Values Bidirectional::inputs_of(const Arguments& in, size_t direction) const {
  const auto append = [&](Values& list, size_t first, size_t count) {
    for (size_t index = 0; index < count; ++index) {
      list.push_back(in[first + direction * count + index]);
    }
  };
  Values inputs = {in[0]};
  append(inputs, 1, weight_count);
  append(inputs, first_state(), state_count);

  const size_t second_input = first_state() + 2 * state_count;
  const auto is_given = [](const Value& x) { return x && x.size() > 0; };
  if (!is_given(in[second_input])) return inputs;
  Values further_weights;
  append(further_weights, second_input + 1, gate_count);
  // Without weights of its own, the second input is the backward layer's.
  if (!is_given(further_weights.back())) {
    if (direction == 1) inputs[0] = in[second_input];
    return inputs;
  }
  inputs[0] = concat({in[0], in[second_input]}, -1);
  for (size_t gate = 0; gate < gate_count; ++gate) {
    Value& weights = inputs[1 + gate];
    if (weights) weights = concat({weights, further_weights[gate]}, -1);
  }
  return inputs;
}

Values Bidirectional::expand(const Arguments& in, bool batch_major, bool merges,
                             const Layer& layer) const {
  const Values forward = layer({in.builder(), inputs_of(in, 0)}, {batch_major, false});
  const Values backward = layer({in.builder(), inputs_of(in, 1)}, {batch_major, true});
  Values results = {forward[0], backward[0]};
  if (merges) results = {concat(results, -1)};
  results.insert(results.end(), forward.begin() + 1, forward.end());
  results.insert(results.end(), backward.begin() + 1, backward.end());
  return results;
}

}  // namespace treadle::recurrent_layers
