#include "tensors/random_inputs.h"

#include <algorithm>
#include <random>

#include "support/failure.h"
#include "support/text.h"
#include "tensors/describe.h"
#include "tensors/elements.h"
#include "tensors/input_names.h"

namespace treadle::cli {
namespace {

// Values from 0 to 1. Integer types round them to 0 or 1, which is valid as a token id or a mask.
Tensor random_tensor(DataType dtype, const Shape& shape, std::mt19937& generator) {
  std::vector<double> values(Tensor(dtype, shape).size());
  std::ranges::generate(values, [&] { return std::uniform_real_distribution()(generator); });
  return make_tensor(dtype, shape, values);
}

Shape smallest_shape(const TensorInfo& input) {
  if (!input.shape) fail("{} needs --shape {}=SIZES", describe(input), input.name);
  Shape shape;
  for (const Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(1));
  return shape;
}

}  // namespace

void add_random_inputs(NamedTensors& tensors, const std::vector<TensorInfo>& inputs,
                       const std::vector<std::string>& shapes) {
  std::mt19937 generator;
  for (const Assignment& sizes : match_inputs(shapes, inputs)) {
    if (sizes.value.find('=') != std::string::npos) fail_unknown_input(sizes.value, inputs);
    const std::optional<Shape> shape = parse_shape(sizes.value);
    if (!shape) throw UsageError("--shape needs sizes like 1,3,224,224, not '" + sizes.value + "'");
    const TensorInfo& input = sizes.input != nullptr ? *sizes.input : next_input(tensors, inputs);
    add_input(tensors, input, random_tensor(input.dtype, *shape, generator));
  }
  for (const TensorInfo& input : inputs) {
    if (tensors.find(input.name) != nullptr) continue;
    tensors.set(input.name, random_tensor(input.dtype, smallest_shape(input), generator));
  }
}

}  // namespace treadle::cli
