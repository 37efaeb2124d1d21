// The functions of one, two or three numbers that an Elementwise node can apply.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "treadle/data_type.h"

namespace treadle::ir {

/// src/eval/scalar_functions.h defines what each computes.
enum class ScalarOp : std::uint8_t {
  // clang-format off
  cast, negate, abs,
  floor, ceil, round, sqrt, exp, expm1, log, log1p, erf, sigmoid,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
  add, subtract, multiply, divide, remainder, power, minimum, maximum, atan2,
  equal, less, less_equal,
  bit_and, bit_or, bit_xor, shift_left, shift_right,
  select,
  // clang-format on
};

/// The operand types on which a function is defined.
enum class Domain : std::uint8_t { all, numbers, floats, integers, integers_and_booleans };

struct ScalarOpInfo {
  ScalarOp op;
  std::string_view name;
  int arity;
  Domain domain;
  bool is_comparison = false;

  bool accepts(DataType dtype) const;
};

/// One entry for each ScalarOp, in order.
std::span<const ScalarOpInfo> scalar_ops();

inline const ScalarOpInfo& info_of(ScalarOp op) { return scalar_ops()[static_cast<size_t>(op)]; }

}  // namespace treadle::ir
