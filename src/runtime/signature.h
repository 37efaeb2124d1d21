// Checking what the caller gives against the inputs that a model declares.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/tensor_type.h"
#include "treadle/model.h"

namespace treadle::runtime {

using Signature = std::vector<TensorInfo>;

bool has_free_axes(const Signature& signature);

/// The tensors in the model's order. Throws if one is unknown, missing or of the wrong type.
std::vector<Tensor> ordered_inputs(const Signature& signature, const NamedTensors& given);

/// The inputs' types, given the shapes of at least those that have free axes.
std::vector<ir::TensorType> input_types(const Signature& signature,
                                        const std::map<std::string, Shape>& shapes);

/// The declared shapes, with each free axis taken as 1.
std::map<std::string, Shape> smallest_shapes(const Signature& signature);

}  // namespace treadle::runtime
