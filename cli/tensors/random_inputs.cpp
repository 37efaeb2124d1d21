#include "tensors/random_inputs.h"

#include <algorithm>
#include <random>

#include "tensors/elements.h"
#include "tensors/input_shapes.h"

namespace treadle::cli {
namespace {

// Values from 0 to 1. Integer types round them to 0 or 1, which is valid as a token id or a mask.
Tensor random_tensor(DataType dtype, const Shape& shape, std::mt19937& generator) {
  std::vector<double> values(Tensor(dtype, shape).size());
  std::ranges::generate(values, [&] { return std::uniform_real_distribution()(generator); });
  return make_tensor(dtype, shape, values);
}

}  // namespace

void add_random_inputs(NamedTensors& tensors, const std::vector<TensorInfo>& inputs,
                       const std::vector<std::string>& shapes) {
  std::mt19937 generator;
  const NamedShapes missing = choose_shapes(shapes, inputs, tensors);
  for (const TensorInfo& input : inputs) {
    if (!missing.contains(input.name)) continue;
    tensors.set(input.name, random_tensor(input.dtype, missing.at(input.name), generator));
  }
}

}  // namespace treadle::cli
