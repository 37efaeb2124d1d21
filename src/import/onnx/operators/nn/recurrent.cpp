// RNN, GRU and LSTM. They share their inputs: X, W, R, B, the lengths, and then the first state.
#include "core/error.h"
#include "import/onnx/named_activation.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

constexpr size_t kLengthsInput = 4;
constexpr size_t kFirstStateInput = 5;
constexpr size_t kPeepholeInput = 7;

enum class Direction : std::uint8_t { forward, reverse, both };

/// What one direction's cell is made of.
struct Layer {
  Value recurrent_weights;
  Value recurrent_bias;
  Value peepholes;
  std::vector<Activation> activations;
};

struct Kind {
  Names default_activations;
  size_t state_count;
  bool keeps_recurrent_bias;  ///< Else it joins the input's bias, outside the steps.
  std::function<Cell(const Layer&)> make_cell;
};

/// One list for each direction. `clip` bounds what goes into all but the LSTM's last.
std::vector<std::vector<Activation>> read_activations(NodeReader& node, const Names& defaults,
                                                      size_t directions) {
  const Names names = node.texts("activations");
  const std::vector<double> given_alphas = node.reals("activation_alpha");
  const std::vector<double> given_betas = node.reals("activation_beta");
  std::deque<double> alphas(given_alphas.begin(), given_alphas.end());
  std::deque<double> betas(given_betas.begin(), given_betas.end());
  const std::optional<double> clip = node.optional_real("clip");
  require(names.empty() || names.size() >= directions * defaults.size(),
          "it has too few activations");

  std::vector<std::vector<Activation>> lists(directions);
  for (size_t index = 0; index < directions * defaults.size(); ++index) {
    const size_t role = index % defaults.size();
    Activation function =
        named_activation(names.empty() ? defaults[role] : names[index], alphas, betas);
    if (clip && role < 2)
      function = [=](const Value& x) { return function(clamp(x, -*clip, *clip)); };
    lists[index / defaults.size()].push_back(std::move(function));
  }
  return lists;
}

Recurrence run_direction(const Arguments& in, const Kind& kind, Layer layer, int64_t index,
                         bool backwards, bool batch_first) {
  const Value x = batch_first ? move_axis(in[0], 1, 0) : in[0];
  layer.recurrent_weights = entry(in[2], 0, index);
  if (in[kPeepholeInput]) layer.peepholes = entry(in[kPeepholeInput], 0, index);
  Value input_bias;
  if (in[3]) {
    const Values biases = split_evenly(entry(in[3], 0, index), 0, 2);
    input_bias = kind.keeps_recurrent_bias ? biases[0] : biases[0] + biases[1];
    if (kind.keeps_recurrent_bias) layer.recurrent_bias = biases[1];
  }
  Values state;
  for (size_t part = 0; part < kind.state_count; ++part) {
    const Value given = in[kFirstStateInput + part];
    state.push_back(given ? entry(given, batch_first ? 1 : 0, index)
                          : full(in.builder(), {x.dtype(), {x.size(1), in[2].size(-1)}}, 0));
  }
  const Value lengths = in[kLengthsInput];
  Recurrence result = recur(kind.make_cell(layer), linear(x, entry(in[1], 0, index), input_bias),
                            state, backwards, lengths);
  // As in ONNX Runtime, a sequence of no steps ends in zeros, and not in its first state.
  for (size_t part = 0; lengths && part < kind.state_count; ++part) {
    if (!in[kFirstStateInput + part]) continue;
    result.state[part] = select(along_axis(greater(lengths, 0), 0, 2), result.state[part], 0);
  }
  return result;
}

Composite import_recurrent(NodeReader& node, const Kind& kind) {
  node.ignore({"output_sequence"});  // The outputs say it.
  const std::optional<int64_t> units = node.optional_integer("hidden_size");
  const auto direction = node.choice<Direction>(
      "direction", {{"forward", Direction::forward},
                    {"foward", Direction::forward},  // The first GRU has it so.
                    {"reverse", Direction::reverse},
                    {"bidirectional", Direction::both}});
  const auto activations =
      read_activations(node, kind.default_activations, direction == Direction::both ? 2 : 1);
  const bool batch_first = node.flag("layout");
  return [=](const Arguments& in) {
    require(!units || *units == in[2].size(-1), "its hidden_size is not that of its weights");
    std::vector<Values> parts(1 + kind.state_count);
    for (int64_t index = 0; index < std::ssize(activations); ++index) {
      const bool backwards = index == 1 || direction == Direction::reverse;
      const auto [outputs, state] = run_direction(in, kind, {.activations = activations[index]},
                                                  index, backwards, batch_first);
      parts[0].push_back(outputs);
      for (size_t part = 0; part < state.size(); ++part) parts[1 + part].push_back(state[part]);
    }
    Values results;
    for (const Values& part : parts) {
      const Value stacked = stack(part, -3);
      results.push_back(batch_first ? move_axis(stacked, -2, 0) : stacked);
    }
    return results;
  };
}

Composite import_rnn(NodeReader& node) {
  const auto make_cell = [](const Layer& layer) -> Cell {
    return [=](const Value& input, const Values& state) {
      return Values{layer.activations[0](input + linear(state[0], layer.recurrent_weights))};
    };
  };
  return import_recurrent(node, {{"Tanh"}, 1, false, make_cell});
}

Cell gru_cell(const Layer& layer, bool resets_product) {
  const Values weights = split_evenly(layer.recurrent_weights, 0, 3);
  const Value gate_weights = concat({weights[0], weights[1]}, 0);
  return [=](const Value& input, const Values& state) {
    const Values inputs = split_evenly(input, 1, 3);
    const Values products =
        resets_product
            ? split_evenly(linear(state[0], layer.recurrent_weights, layer.recurrent_bias), 1, 3)
            : split_evenly(linear(state[0], gate_weights), 1, 2);
    const Value update = layer.activations[0](inputs[0] + products[0]);
    const Value reset = layer.activations[0](inputs[1] + products[1]);
    const Value memory =
        resets_product ? reset * products[2] : linear(reset * state[0], weights[2]);
    return Values{(1 - update) * layer.activations[1](inputs[2] + memory) + update * state[0]};
  };
}

Composite import_gru(NodeReader& node) {
  const bool resets_product = node.flag("linear_before_reset");
  const auto make_cell = [=](const Layer& layer) { return gru_cell(layer, resets_product); };
  return import_recurrent(node, {{"Sigmoid", "Tanh"}, 1, resets_product, make_cell});
}

Composite import_lstm(NodeReader& node) {
  const auto coupling =
      node.flag("input_forget") ? Lstm::Coupling::forget_from_input : Lstm::Coupling::none;
  const auto make_cell = [=](const Layer& layer) -> Cell {
    // ONNX's order is input, output, forget, candidate.
    Lstm cell{.order = {0, 2, 3, 1},
              .coupling = coupling,
              .recurrent_weights = layer.recurrent_weights,
              .activations = {layer.activations[0], layer.activations[1], layer.activations[2]}};
    if (layer.peepholes) {
      const Values parts = split_evenly(layer.peepholes, 0, 3);
      cell.peepholes = {parts[0], parts[2], Value(), parts[1]};
    }
    return cell;
  };
  return import_recurrent(node, {{"Sigmoid", "Tanh", "Tanh"}, 2, false, make_cell});
}

}  // namespace

OperatorTable recurrent_operators() {
  return {{"GRU", import_gru}, {"LSTM", import_lstm}, {"RNN", import_rnn}};
}

}  // namespace treadle::onnx
