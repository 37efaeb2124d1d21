// The recurrent layers whose inputs TFLite and NNAPI list in the same order.
#pragma once

#include <cstdint>
#include <functional>

#include "ir/ops/nn/recurrent.h"
#include "ir/source_graph.h"

namespace treadle::recurrent_layers {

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

enum RnnInput : std::uint8_t { kRnnWeights = 1, kRnnRecurrent, kRnnBias, kRnnState };

enum SvdfInput : std::uint8_t { kFeatureWeights = 1, kTimeWeights, kSvdfBias, kSvdfState };

/// Each of these three gives the outputs, and then the next state.
ir::Values expand_lstm(const ir::Arguments& in, ir::Lstm cell, ir::StepOrder order);
ir::Values expand_rnn(const ir::Arguments& in, const ir::Activation& function, ir::StepOrder order);

/// Each filter keeps its last few products with the input, and weighs them over time.
ir::Values expand_svdf(const ir::Arguments& in, int64_t rank, const ir::Activation& activation,
                       const ir::Activation& as_stored);

/// Where a bidirectional layer has the inputs of its two layers. After the input come the forward
/// and the backward weights, then the states, then a second input and each layer's weights for it.
struct Bidirectional {
  using Layer = std::function<ir::Values(const ir::Arguments&, ir::StepOrder)>;

  size_t weight_count;
  size_t state_count;
  size_t gate_count;

  size_t first_state() const { return 1 + 2 * weight_count; }

  /// The inputs that the layer of one direction would have.
  ir::Values inputs_of(const ir::Arguments& in, size_t direction) const;

  /// Gives the two layers' outputs, which it may merge into one, and then their states.
  ir::Values expand(const ir::Arguments& in, bool batch_major, bool merges,
                    const Layer& layer) const;
};

inline constexpr Bidirectional kBidirectionalLstm{
    .weight_count = kProjectionBias, .state_count = 2, .gate_count = 4};
inline constexpr Bidirectional kBidirectionalRnn{
    .weight_count = kRnnState, .state_count = 0, .gate_count = 1};

}  // namespace treadle::recurrent_layers
