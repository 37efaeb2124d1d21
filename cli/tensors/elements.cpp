#include "tensors/elements.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "half.h"
#include "support/failure.h"

namespace treadle::cli {
namespace {

// Calls `function` with a zero of the C++ type that stands for `dtype`.
template <typename Function>
auto with_type(DataType dtype, Function function) {
  switch (dtype) {
    case DataType::float16: return function(Half{});
    case DataType::float32: return function(float{});
    case DataType::float64: return function(double{});
    case DataType::int8: return function(std::int8_t{});
    case DataType::int16: return function(std::int16_t{});
    case DataType::int32: return function(std::int32_t{});
    case DataType::int64: return function(std::int64_t{});
    case DataType::uint8: return function(std::uint8_t{});
    case DataType::uint16: return function(std::uint16_t{});
    case DataType::uint32: return function(std::uint32_t{});
    case DataType::uint64: return function(std::uint64_t{});
    case DataType::boolean: return function(bool{});
  }
  fail("the tool does not know the type {}", name_of(dtype));
}

template <typename T>
bool fits(double value) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    // From here on, the double may not be the integer that it was made from.
    constexpr double kInexact = 0x1p53;
    return std::abs(value) < kInexact && value >= static_cast<double>(Limits::min()) &&
           value <= static_cast<double>(Limits::max());
  } else {
    // The largest float is printed as 3.4028235e+38, which lies above it but rounds to it.
    return !std::isfinite(value) || std::isfinite(static_cast<double>(static_cast<T>(value)));
  }
}

}  // namespace

bool is_float(DataType dtype) {
  return with_type(dtype, []<typename T>(T) { return !std::is_integral_v<T>; });
}

double element(const Tensor& tensor, std::size_t index) {
  return with_type(tensor.dtype(), [&]<typename T>(T) {
    return static_cast<double>(static_cast<const T*>(tensor.data())[index]);
  });
}

std::vector<double> elements(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = element(tensor, i);
  return values;
}

std::string integer_text(const Tensor& tensor, std::size_t index) {
  switch (tensor.dtype()) {
    case DataType::int64: return std::to_string(tensor.values<std::int64_t>()[index]);
    case DataType::uint64: return std::to_string(tensor.values<std::uint64_t>()[index]);
    default: return std::to_string(static_cast<std::int64_t>(element(tensor, index)));
  }
}

Tensor make_tensor(DataType dtype, Shape shape, std::span<const double> values) {
  Tensor tensor(dtype, std::move(shape));
  with_type(dtype, [&]<typename T>(T) {
    std::ranges::transform(values, static_cast<T*>(tensor.data()), [&](double value) {
      if (std::is_integral_v<T>) value = std::nearbyint(value);
      if (!fits<T>(value)) fail("the value {} cannot be converted to {}", value, name_of(dtype));
      return static_cast<T>(value);
    });
  });
  return tensor;
}

}  // namespace treadle::cli
