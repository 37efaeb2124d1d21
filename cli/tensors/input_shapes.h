// Choosing the shapes of the inputs that no file gives.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "treadle/model.h"
#include "treadle/tensor.h"

namespace treadle::cli {

using NamedShapes = std::map<std::string, Shape>;

NamedShapes shapes_of(const NamedTensors& tensors);

/// The declared shape with each free axis as 1. A free rank counts as one free axis.
Shape smallest_shape(const TensorInfo& input);

/// A shape for each input that `given` lacks: from one of `words`, which are like
/// "[NAME=]1,3,224,224", or else its smallest.
NamedShapes choose_shapes(const std::vector<std::string>& words,
                          const std::vector<TensorInfo>& inputs, NamedTensors given = {});

}  // namespace treadle::cli
