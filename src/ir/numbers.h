// Reading and writing a tensor of any type as one of three wide types.
//
// Every float fits a double, every signed integer an int64_t, and the rest a uint64_t. Code that is
// written for those three thus serves all twelve types.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data_type.h"
#include "core/memory/host_memory.h"
#include "core/shape.h"

namespace treadle::ir {

/// Fills `numbers` with the tensor's elements from position `first` on.
template <typename Wide>
void read_numbers(const Tensor& tensor, std::span<Wide> numbers, size_t first = 0);

/// Stores `numbers` from position `first` on. Floats round to the nearest float. To an integer type
/// they round towards zero and saturate, and NaN gives 0. Integers wrap.
template <typename Wide>
void write_numbers(std::span<const Wide> numbers, Tensor& tensor, size_t first = 0);

template <typename Wide>
std::vector<Wide> numbers_of(const Tensor& tensor) {
  std::vector<Wide> numbers(tensor.size());
  read_numbers<Wide>(tensor, numbers);
  return numbers;
}

/// `shape` must have as many elements as `numbers`.
template <typename Wide>
Tensor tensor_of(const std::vector<Wide>& numbers, DataType dtype, Shape shape) {
  Tensor tensor = uninitialized_tensor(dtype, std::move(shape));
  write_numbers<Wide>(numbers, tensor);
  return tensor;
}

inline Tensor tensor_of(const Integers& numbers, DataType dtype, Shape shape) {
  return tensor_of<int64_t>(numbers, dtype, std::move(shape));
}

/// Calls `visitor` with a value of the wide type for `dtype`.
template <typename Visitor>
void visit_wide_type(DataType dtype, const Visitor& visitor) {
  if (is_float(dtype)) return visitor(double{});
  if (is_signed_integer(dtype)) return visitor(int64_t{});
  return visitor(std::uint64_t{});
}

}  // namespace treadle::ir
