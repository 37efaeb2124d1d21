// The types of a tensor's elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "treadle/export.h"

namespace treadle {

/// An element type. A `boolean` takes one byte, which is 0 or 1.
enum class DataType : std::uint8_t {
  float32,
  float16,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
};

/// The bytes that one element takes.
TREADLE_API std::size_t size_of(DataType dtype);

/// The name that NumPy gives the type, such as "float32" or "bool".
TREADLE_API std::string_view name_of(DataType dtype);

/// The DataType that stands for the C++ arithmetic type `T`.
template <typename T>
requires(std::is_arithmetic_v<T> && sizeof(T) <= 8) constexpr DataType data_type_of() {
  using enum DataType;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? int8 : uint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? int16 : uint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? int32 : uint32;
  return std::is_signed_v<T> ? int64 : uint64;
}

}  // namespace treadle
