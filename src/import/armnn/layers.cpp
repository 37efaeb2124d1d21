#include "import/armnn/layers.h"

#include <algorithm>

#include "import/tables.h"

namespace treadle::armnn {

const Operand& Layer::input(size_t index) const {
  require(index < inputs.size(), "it has no input {}", index);
  return inputs[index];
}

Shape Layer::input_shape(size_t index) const {
  if (const std::optional<Shape> shape = input(index).shape()) return *shape;
  fail(ErrorCode::unsupported, "a free axis in its input {} is not supported", index);
}

Shape Layer::output_shape() const {
  require(!outputs.empty(), "it has no output");
  const std::optional<Shape>& shape = outputs[0].shape;
  if (shape && std::ranges::count(*shape, -1) == 0) return *shape;
  fail(ErrorCode::unsupported, "an output whose shape is not given is not supported");
}

Layout Layer::layout(int option, Layout fallback) {
  using enum Layout;
  return choice(option, "dataLayout",
                {channels_last, channels_first, channels_last, channels_first},
                fallback == channels_first ? 1 : 0);
}

const LayerTable& layer_table() {
  static const LayerTable table = merged(
      {elementwise_layers, movement_layers, recurrent_layers, reduction_layers, spatial_layers});
  return table;
}

}  // namespace treadle::armnn
