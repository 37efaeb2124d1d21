// Passing tensors to and from NumPy without copying their elements.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "treadle/tensor.h"

namespace treadle::python {

using InputArray = nanobind::ndarray<nanobind::ro, nanobind::c_contig, nanobind::device::cpu>;

/// A tensor over the array's memory. The array must outlive it.
Tensor view_as_tensor(const InputArray& array);

/// An array over the tensor's memory, which it keeps alive.
nanobind::object to_numpy(const Tensor& tensor);

}  // namespace treadle::python
