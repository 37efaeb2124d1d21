// Checking what the caller gives against the inputs that a model declares.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/tensor_type.h"
#include "treadle/model.h"

namespace treadle::runtime {

using Signature = std::vector<TensorInfo>;

bool has_free_axes(const Signature& signature);

std::vector<std::string_view> names_of(const Signature& signature);

/// Throws unless a tensor of that type suits the input.
void check_input(const TensorInfo& info, DataType dtype, const Shape& shape);

[[noreturn]] void fail_missing(const TensorInfo& info);

/// Throws if it has free axes.
Shape fixed_shape(const TensorInfo& info);

/// Puts the tensors in the model's order. Throws if one is unknown, missing or of the wrong type.
void order_inputs(const Signature& signature, const NamedTensors& given, std::span<Tensor> inputs);

/// The inputs' types, given the shapes of at least those that have free axes.
std::vector<ir::TensorType> input_types(const Signature& signature,
                                        const std::map<std::string, Shape>& shapes);

/// The declared shapes, with each free axis taken as 1.
std::map<std::string, Shape> smallest_shapes(const Signature& signature);

}  // namespace treadle::runtime
