// The two 8-bit types, which differ in their highest bit alone.
#pragma once

#include <cstdint>

#include "base/data_type.h"

namespace treadle::cpu {

constexpr bool is_bytes(DataType dtype) {
  return dtype == DataType::int8 || dtype == DataType::uint8;
}

/// The bits to invert, so that an element of one type takes the same place in the other's range.
constexpr std::uint8_t flip_between(DataType from, DataType to) { return from == to ? 0 : 0x80; }

constexpr std::int8_t as_int8(std::uint8_t byte, DataType dtype) {
  return static_cast<std::int8_t>(byte ^ flip_between(dtype, DataType::int8));
}

constexpr int number_of(std::uint8_t byte, DataType dtype) {
  return dtype == DataType::int8 ? static_cast<std::int8_t>(byte) : byte;
}

}  // namespace treadle::cpu
