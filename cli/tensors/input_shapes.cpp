#include "tensors/input_shapes.h"

#include "support/failure.h"
#include "support/text.h"
#include "tensors/describe.h"
#include "tensors/input_names.h"

namespace treadle::cli {

NamedShapes shapes_of(const NamedTensors& tensors) {
  NamedShapes shapes;
  for (const auto& [name, tensor] : tensors) shapes[name] = tensor.shape();
  return shapes;
}

Shape smallest_shape(const TensorInfo& input) {
  if (!input.shape) return {1};
  Shape shape;
  for (const Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(1));
  return shape;
}

NamedShapes choose_shapes(const std::vector<std::string>& words,
                          const std::vector<TensorInfo>& inputs, NamedTensors given) {
  NamedShapes shapes;
  for (const Assignment& sizes : match_inputs(words, inputs)) {
    if (sizes.value.find('=') != std::string::npos) fail_unknown_input(sizes.value, inputs);
    const std::optional<Shape> shape = parse_shape(sizes.value);
    if (!shape) throw UsageError("--shape needs sizes like 1,3,224,224, not '" + sizes.value + "'");
    const TensorInfo& input = sizes.input != nullptr ? *sizes.input : next_input(given, inputs);
    add_input(given, input, Tensor());  // So that no later word goes to this input.
    shapes[input.name] = *shape;
  }
  for (const TensorInfo& input : inputs) {
    if (given.find(input.name) != nullptr) continue;
    if (!input.shape) fail("{} needs --shape {}=SIZES", describe(input), input.name);
    shapes[input.name] = smallest_shape(input);
  }
  return shapes;
}

}  // namespace treadle::cli
