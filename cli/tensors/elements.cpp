#include "tensors/elements.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "support/failure.h"

namespace treadle::cli {
namespace {

// IEEE 754 half precision, for which C++20 has no type.
class Float16 {
 public:
  static constexpr double kLargest = 65504;

  Float16() = default;

  explicit Float16(double value) : bits_(std::signbit(value) ? kSign : 0) {
    if (!std::isfinite(value)) {
      bits_ |= std::isnan(value) ? kNan : kInfinity;
      return;
    }
    // A significand that rounds up to 2048 carries into the exponent, as it should.
    const int exponent = std::max(std::ilogb(value), -14);
    const double significand = std::nearbyint(std::ldexp(std::abs(value), 10 - exponent));
    bits_ |= ((exponent + 14) << 10) + static_cast<int>(significand);
  }

  explicit operator double() const {
    const int magnitude = bits_ & ~kSign;
    const int scale = std::max(magnitude >> 10, 1) - 1;
    double value = std::ldexp(magnitude - (scale << 10), scale - 24);
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? INFINITY : NAN;
    return bits_ & kSign ? -value : value;
  }

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kInfinity = 0x7c00;
  static constexpr int kNan = 0x7e00;

  std::uint16_t bits_ = 0;
};

// Calls `function` with a zero of the C++ type that stands for `dtype`.
template <typename Function>
auto with_type(DataType dtype, Function function) {
  switch (dtype) {
    case DataType::float16: return function(Float16{});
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
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    // From here on, the double may not be the integer that it was made from.
    constexpr double kInexact = 0x1p53;
    return std::abs(value) < kInexact && value >= static_cast<double>(Limits::min()) &&
           value <= static_cast<double>(Limits::max());
  } else if constexpr (std::is_same_v<T, Float16>) {
    return !std::isfinite(value) || std::abs(value) <= Float16::kLargest;
  } else {
    return !std::isfinite(value) || std::abs(value) <= Limits::max();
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
