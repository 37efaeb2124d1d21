// Passing tensors to and from NumPy without copying their elements.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>

#include "treadle/tensor.h"

namespace treadle::python {

using InputArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;

/// A tensor over an array's memory, which it keeps alive; or the tensor of a DeviceTensor.
Tensor to_tensor(nanobind::handle value);

/// An array over the tensor's memory, which it keeps alive; or a DeviceTensor.
nanobind::object from_tensor(const Tensor& tensor);

/// Names come from files and drivers, so they need not be valid UTF-8.
nanobind::object to_text(std::string_view bytes);

}  // namespace treadle::python
