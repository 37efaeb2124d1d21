// The table of Arm NN's layers. Each is a call of the Builder, with what its descriptor says.
//
// Afterwards the importer gives each result the type, quantisation and shape that the file
// declares.
#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "import/armnn/tensors.h"
#include "import/option_table.h"

namespace treadle::armnn {

/// What a layer's importer sees. The options are those of its descriptor.
struct Layer : OptionTable {
  Builder& builder;
  const Bytes& file;
  FlatTable own_table;
  Operands inputs;
  std::vector<building::OperandType> outputs;

  /// Whether depthwise weights are [multiplier, channels, height, width].
  bool has_old_depthwise_weights;

  // These throw if there is none.
  const Operand& input(size_t index) const;
  Shape input_shape(size_t index) const;
  Shape output_shape() const;

  /// The ConstTensor in a field of the layer's own table.
  Operand constant(int field) const { return read_constant(own_table.table(field), file); }

  /// NHWC and NDHWC are channels-last. The schema's default differs from layer to layer.
  Layout layout(int option, Layout fallback = Layout::channels_last);
};

/// The outputs of a layer: one Operand, or several.
struct Results {
  Results(const Operand& x) : operands{x} {}             // NOLINT(google-explicit-constructor)
  Results(Operands list) : operands(std::move(list)) {}  // NOLINT(google-explicit-constructor)

  Operands operands;
};

using LayerImporter = std::function<Results(Layer&)>;
using LayerTable = std::map<std::string_view, LayerImporter>;

/// Inputs and outputs are not in it.
const LayerTable& layer_table();

LayerTable elementwise_layers();
LayerTable movement_layers();
LayerTable recurrent_layers();
LayerTable reduction_layers();
LayerTable spatial_layers();

}  // namespace treadle::armnn
