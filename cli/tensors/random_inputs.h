// Making up inputs for a benchmark.
#pragma once

#include <string>
#include <vector>

#include "treadle/model.h"
#include "treadle/tensor.h"

namespace treadle::cli {

/// Adds the same random values each time for every input that `tensors` lacks. `shapes` holds words
/// like "[NAME=]1,3,224,224"; an input without one has its declared shape, with free axes as 1.
void add_random_inputs(NamedTensors& tensors, const std::vector<TensorInfo>& inputs,
                       const std::vector<std::string>& shapes);

}  // namespace treadle::cli
