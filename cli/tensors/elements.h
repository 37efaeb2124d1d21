// The elements of a tensor of any type, as doubles.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "treadle/tensor.h"

namespace treadle::cli {

bool is_float(DataType dtype);

double element(const Tensor& tensor, std::size_t index);
std::vector<double> elements(const Tensor& tensor);

/// The digits of an element of an integer or boolean tensor. A double cannot hold them all.
std::string integer_text(const Tensor& tensor, std::size_t index);

/// A tensor of `values`, each rounded to the nearest of the type. Throws if one is out of range.
Tensor make_tensor(DataType dtype, Shape shape, std::span<const double> values);

}  // namespace treadle::cli
