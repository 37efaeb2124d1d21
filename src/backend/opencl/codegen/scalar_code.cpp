#include "backend/opencl/codegen/scalar_code.h"

#include <fmt/core.h>

#include <bit>

#include "backend/opencl/codegen/source.h"
#include "eval/scalar_functions.h"

namespace treadle::opencl {
namespace {

using ir::ScalarOp;

// In these patterns, {a}, {b} and {c} are the arguments, {T} is the result's type, and {U} an
// unsigned type in which integers wrap.

std::string_view float_pattern(ScalarOp op, DataType dtype) {
  const bool is_double = dtype == DataType::float64;  // Those are correctly rounded everywhere.
  switch (op) {
    case ScalarOp::negate: return "-{a}";
    case ScalarOp::abs: return "fabs({a})";
    case ScalarOp::round: return "rint({a})";
    case ScalarOp::sigmoid: return "1 / (1 + exp(-{a}))";
    case ScalarOp::add: return "{a} + {b}";
    case ScalarOp::subtract: return "{a} - {b}";
    case ScalarOp::multiply: return "{a} * {b}";
    case ScalarOp::divide: return is_double ? "{a} / {b}" : "exact_quotient({a}, {b})";
    case ScalarOp::sqrt: return is_double ? "sqrt({a})" : "exact_root({a})";
    case ScalarOp::remainder: return "fmod({a}, {b})";
    case ScalarOp::power: return "pow({a}, {b})";
    case ScalarOp::minimum: return "{b} < {a} || isnan({b}) ? {b} : {a}";
    case ScalarOp::maximum: return "{b} > {a} || isnan({b}) ? {b} : {a}";
    case ScalarOp::atan2: return "atan2({a}, {b})";
    default: return "{name}({a})";
  }
}

std::string_view integer_pattern(ScalarOp op) {
  switch (op) {
    case ScalarOp::negate: return "0 - ({U}){a}";
    case ScalarOp::abs: return "{a} < 0 ? 0 - ({U}){a} : ({U}){a}";
    case ScalarOp::add: return "({U}){a} + ({U}){b}";
    case ScalarOp::subtract: return "({U}){a} - ({U}){b}";
    case ScalarOp::multiply: return "({U}){a} * ({U}){b}";
    case ScalarOp::divide:
      return "{b} == 0 ? ({T})ZERO_DIVISOR : IS_MINUS_ONE({b}) ? ({T})(0 - ({U}){a}) : {a} / {b}";
    case ScalarOp::remainder:
      return "{b} == 0 ? ({T})ZERO_DIVISOR : IS_MINUS_ONE({b}) ? 0 : {a} % {b}";
    case ScalarOp::power:
      return "{b} >= 0 || {a} == 1 || IS_MINUS_ONE({a}) ? integer_power({a}, {b}) : 0";
    case ScalarOp::minimum: return "min({a}, {b})";
    case ScalarOp::maximum: return "max({a}, {b})";
    case ScalarOp::bit_and: return "{a} & {b}";
    case ScalarOp::bit_or: return "{a} | {b}";
    case ScalarOp::bit_xor: return "{a} ^ {b}";
    case ScalarOp::shift_left: return "(ulong){b} < 8 * sizeof({T}) ? ({U}){a} << {b} : 0";
    default: return "(ulong){b} < 8 * sizeof({T}) ? {a} >> {b} : {a} < 0 ? -1 : 0";
  }
}

std::string_view pattern(ScalarOp op, DataType from, DataType to) {
  switch (op) {
    case ScalarOp::cast:
      if (to == DataType::boolean) return "{a} != 0";
      return is_float(from) && !is_float(to) ? "isnan({a}) ? 0 : convert_{T}_sat({a})" : "{a}";
    case ScalarOp::equal: return "{a} == {b}";
    case ScalarOp::less: return "{a} < {b}";
    case ScalarOp::less_equal: return "{a} <= {b}";
    case ScalarOp::select: return "{a} ? {b} : {c}";
    default: return is_float(from) ? float_pattern(op, from) : integer_pattern(op);
  }
}

}  // namespace

std::string scalar_code(ScalarOp op, DataType from, DataType to,
                        std::span<const std::string> arguments) {
  const std::string code =
      fmt::format(fmt::runtime(pattern(op, from, to)), fmt::arg("a", arguments.front()),
                  fmt::arg("b", arguments[arguments.size() / 2]), fmt::arg("c", arguments.back()),
                  fmt::arg("T", value_type(to)), fmt::arg("U", size_of(to) == 8 ? "ulong" : "uint"),
                  fmt::arg("name", info_of(op).name));
  return to == DataType::float16 ? fmt::format("round_to_half({})", code) : code;
}

bool checks_divisor(ScalarOp op, DataType dtype) {
  return (op == ScalarOp::divide || op == ScalarOp::remainder) && !is_float(dtype);
}

std::string native_code(ScalarOp op, const std::string& argument) {
  switch (op) {
    case ScalarOp::sigmoid: return fmt::format("native_recip(1 + native_exp(-{}))", argument);
    case ScalarOp::erf: return fmt::format("quick_erf({})", argument);
    case ScalarOp::exp:
    case ScalarOp::log:
    case ScalarOp::sqrt: return fmt::format("native_{}({})", info_of(op).name, argument);
    default: return "";
  }
}

std::string float_code(double number, DataType dtype) {
  if (dtype == DataType::float64) {
    return fmt::format("as_double({:#x}UL)", std::bit_cast<std::uint64_t>(number));
  }
  return fmt::format("as_float({:#x}U)", std::bit_cast<std::uint32_t>(static_cast<float>(number)));
}

std::string reduction_code(ir::Reduction reduction, DataType dtype) {
  const bool is_boolean = dtype == DataType::boolean;
  switch (reduction) {
    case ir::Reduction::sum: return is_boolean ? "((a) | (b))" : "((a) + (b))";
    case ir::Reduction::product: return "((a) * (b))";
    case ir::Reduction::minimum: return is_float(dtype) ? "fmin(a, b)" : "min(a, b)";
    case ir::Reduction::maximum: break;
  }
  return is_float(dtype) ? "fmax(a, b)" : "max(a, b)";
}

std::string identity_code(ir::Reduction reduction, DataType dtype) {
  if (is_float(dtype) && reduction == ir::Reduction::minimum) return "INFINITY";
  if (is_float(dtype) && reduction == ir::Reduction::maximum) return "(-INFINITY)";
  const std::uint64_t bits = is_signed_integer(dtype) ? eval::identity<int64_t>(reduction, dtype)
                                                      : eval::identity<uint64_t>(reduction, dtype);
  return fmt::format("(({}){:#x}UL)", value_type(dtype), bits);
}

}  // namespace treadle::opencl
