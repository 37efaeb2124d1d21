// The four LSTM layers, which are all the Builder's one.
#include <array>

#include "import/armnn/layers.h"

namespace treadle::armnn {
namespace {

constexpr int kAbsent = -1;
constexpr int kParameters = 2;

/// Where a table of parameters has each of an LstmWeights's members.
struct Fields {
  std::array<int, 5> input, forget, cell, output;
  int projection, projection_bias;
};

constexpr Fields kLstmFields = {
    {9, 10, 12, 11, 17}, {0, 3, 6, 15, 18}, {1, 4, 7, kAbsent, 19}, {2, 5, 8, 16, 20}, 13, 14};
constexpr Fields kQLstmFields = {
    {9, 10, 11, 14, 17}, {0, 3, 6, 15, 18}, {1, 4, 7, kAbsent, 19}, {2, 5, 8, 16, 20}, 12, 13};

struct Features {
  bool is_coupled;
  bool has_peepholes;
  bool has_projection;
  bool has_norms;

  /// The descriptors all have these four flags in a row.
  static Features read(Layer& layer, int first) {
    return {layer.flag(first, true), layer.flag(first + 1), layer.flag(first + 2),
            layer.flag(first + 3)};
  }
};

LstmWeights read_weights(const Layer& layer, const Fields& fields, const Features& features) {
  const FlatTable table = layer.own_table.table(kParameters);
  const auto tensor = [&](int field, bool is_enabled = true) {
    if (!is_enabled || field == kAbsent) return Operand();
    require(table.has(field) || field == fields.projection_bias, "its parameter {} is missing",
            field);
    return read_constant(table.table(field), layer.file);
  };
  const auto gate = [&](const std::array<int, 5>& own) {
    return LstmGate{tensor(own[0]), tensor(own[1]), tensor(own[2]),
                    tensor(own[3], features.has_peepholes), tensor(own[4], features.has_norms)};
  };
  return {features.is_coupled ? LstmGate() : gate(fields.input),
          gate(fields.forget),
          gate(fields.cell),
          gate(fields.output),
          tensor(fields.projection, features.has_projection),
          tensor(fields.projection_bias, features.has_projection)};
}

/// The numbers are NNAPI's.
LstmActivation activation_of(int64_t code) {
  switch (code) {
    case 0: return LstmActivation::none;
    case 1: return LstmActivation::relu;
    case 3: return LstmActivation::relu6;
    case 4: return LstmActivation::tanh;
    case 6: return LstmActivation::sigmoid;
    default: Layer::refuse("activationFunc", code);
  }
}

/// Gives the output state, the cell state and the output.
Operands add_lstm(Layer& layer, const LstmWeights& weights, const LstmOptions& options) {
  const auto [outputs, state] =
      layer.builder.lstm(layer.input(0), {layer.input(1), layer.input(2)}, weights, options);
  return {state.output, state.cell, outputs};
}

Operands add_float_lstm(Layer& layer, bool time_major) {
  enum { kActivation, kCellClip, kProjectionClip, kFeatures };
  return add_lstm(layer, read_weights(layer, kLstmFields, Features::read(layer, kFeatures)),
                  {activation_of(layer.integer(kActivation)), layer.real(kCellClip),
                   layer.real(kProjectionClip), time_major});
}

/// Its first output is scratch memory, which holds nothing that is defined.
Operands import_lstm(Layer& layer) {
  Operands results = add_float_lstm(layer, false);
  results.insert(results.begin(), layer.builder.fill(results[0].dtype(), layer.output_shape(), 0));
  return results;
}

/// At first it did not give its state.
Operands import_sequence_lstm(Layer& layer) {
  constexpr int kTimeMajor = 7;
  const Operands results = add_float_lstm(layer, layer.flag(kTimeMajor));
  return layer.outputs.size() == 1 ? Operands{results.back()} : results;
}

Operands import_qlstm(Layer& layer) {
  enum {
    kFeatures,
    kCellClip = 4,
    kProjectionClip,
    kGateScales,
    kHiddenZeroPoint = 10,
    kHiddenScale
  };
  // The gates' sums stay in float32, which is nearer to the definition, so they need no scales.
  layer.ignore({kGateScales, kGateScales + 1, kGateScales + 2, kGateScales + 3});
  const Features features = Features::read(layer, kFeatures);
  const Quantization hidden{{static_cast<float>(layer.real(kHiddenScale))},
                            static_cast<std::int32_t>(layer.integer(kHiddenZeroPoint))};
  return add_lstm(layer, read_weights(layer, kQLstmFields, features),
                  {.cell_clip = layer.real(kCellClip),
                   .projection_clip = layer.real(kProjectionClip),
                   .hidden = features.has_projection ? std::optional(hidden) : std::nullopt});
}

/// Its parameters lie where other layers have their descriptor, and its cell state comes first.
Operands import_quantized_lstm(Layer& layer) {
  enum { kInputWeights = 0, kRecurrentWeights = 4, kBiases = 8 };
  const auto tensor = [&](int field) { return read_constant(layer.table(field), layer.file); };
  const auto gate = [&](int index) {
    return LstmGate{tensor(kInputWeights + index), tensor(kRecurrentWeights + index),
                    tensor(kBiases + index)};
  };
  const LstmResult result = layer.builder.lstm(layer.input(0), {layer.input(2), layer.input(1)},
                                               {gate(0), gate(1), gate(2), gate(3)});
  return {result.state.cell, result.state.output};
}

}  // namespace

LayerTable recurrent_layers() {
  return {{"Lstm", import_lstm},
          {"QLstm", import_qlstm},
          {"QuantizedLstm", import_quantized_lstm},
          {"UnidirectionalSequenceLstm", import_sequence_lstm}};
}

}  // namespace treadle::armnn
