// Elementwise arithmetic, logic, comparisons and casts.
#include "ir/ops/arithmetic.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/error.h"
#include "import/onnx/bfloat16.h"
#include "import/onnx/operators.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

using BinaryFunction = std::function<Value(const Value&, const Value&)>;

BinaryFunction function_of(ScalarOp op) {
  return [op](const Value& a, const Value& b) { return binary(op, a, b); };
}

OperatorImporter unary(ScalarOp op) {
  return plain([op](const Arguments& in) { return elementwise(op, {in[0]}); });
}

/// Before opset 7, `axis` says with which axis of the first operand the second one starts.
OperatorImporter broadcasting(const BinaryFunction& function) {
  return [=](NodeReader& node) -> Composite {
    const bool realigns = node.opset() < 7 && node.flag("broadcast");
    const auto axis = node.opset() < 7 ? node.optional_integer("axis") : std::nullopt;
    return [=](const Arguments& in) {
      if (!realigns || !axis) return function(in[0], in[1]);
      const int64_t rank = in[0].rank() - normalize_axis(*axis, in[0].rank());
      return function(in[0], unsqueeze(in[1], integer_range(in[1].rank(), rank)));
    };
  };
}

OperatorImporter broadcasting(ScalarOp op) { return broadcasting(function_of(op)); }

Value combine_all(ScalarOp op, const Arguments& in) {
  Value result = in[0];
  for (size_t index = 1; index < in.size(); ++index) result = binary(op, result, in[index]);
  return result;
}

OperatorImporter variadic(ScalarOp op) {
  return plain([op](const Arguments& in) { return combine_all(op, in); });
}

Composite import_bit_shift(NodeReader& node) {
  const auto op = node.choice<ScalarOp>(
      "direction", {{"LEFT", ScalarOp::shift_left}, {"RIGHT", ScalarOp::shift_right}});
  return [=](const Arguments& in) { return binary(op, in[0], in[1]); };
}

/// These two concern only 8-bit floats, which are refused.
void ignore_float8_attributes(NodeReader& node) { node.ignore({"saturate", "round_mode"}); }

/// The first Cast spells its type out.
int64_t read_target_type(NodeReader& node) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"UNDEFINED", "FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
       "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
  if (!node.is_text("to")) return node.integer("to");
  const std::string name = node.text("to");
  const auto* const found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "there is no type '{}'", name);
  return found - kNames.begin();
}

Value to_bfloat16(const Arguments& in) { return round_to_bfloat16(in[0]); }

Composite import_cast(NodeReader& node) {
  ignore_float8_attributes(node);
  const int64_t code = read_target_type(node);
  if (code == kBfloat16) return to_bfloat16;
  return [dtype = data_type_of(code)](const Arguments& in) { return cast(in[0], dtype); };
}

Composite import_cast_like(NodeReader& node) {
  ignore_float8_attributes(node);
  if (node.is_bfloat16(1)) return to_bfloat16;
  return [](const Arguments& in) { return cast(in[0], in[1].dtype()); };
}

Composite import_is_inf(NodeReader& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  return [=](const Arguments& in) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (!negative && !positive) return less(in[0], in[0]);
    return equal(negative && positive ? abs(in[0]) : in[0], positive ? kInfinity : -kInfinity);
  };
}

Composite import_mod(NodeReader& node) {
  const bool truncates = node.flag("fmod");
  return
      [=](const Arguments& in) { return truncates ? in[0] % in[1] : floor_modulo(in[0], in[1]); };
}

Value bitwise_not(const Arguments& in) { return (scalar_like(in[0], 0) - 1) ^ in[0]; }

}  // namespace

OperatorTable arithmetic_operators() {
  return {
      {"Abs", unary(ScalarOp::abs)},
      {"Acos", unary(ScalarOp::acos)},
      {"Acosh", unary(ScalarOp::acosh)},
      {"Add", broadcasting(ScalarOp::add)},
      {"And", broadcasting(ScalarOp::bit_and)},
      {"Asin", unary(ScalarOp::asin)},
      {"Asinh", unary(ScalarOp::asinh)},
      {"Atan", unary(ScalarOp::atan)},
      {"Atanh", unary(ScalarOp::atanh)},
      {"BitShift", import_bit_shift},
      {"BitwiseAnd", broadcasting(ScalarOp::bit_and)},
      {"BitwiseNot", plain(bitwise_not)},
      {"BitwiseOr", broadcasting(ScalarOp::bit_or)},
      {"BitwiseXor", broadcasting(ScalarOp::bit_xor)},
      {"Cast", import_cast},
      {"CastLike", import_cast_like},
      {"Ceil", unary(ScalarOp::ceil)},
      {"Cos", unary(ScalarOp::cos)},
      {"Cosh", unary(ScalarOp::cosh)},
      {"Div", broadcasting(ScalarOp::divide)},
      {"Equal", broadcasting(ScalarOp::equal)},
      {"Erf", unary(ScalarOp::erf)},
      {"Exp", unary(ScalarOp::exp)},
      {"Expm1", unary(ScalarOp::expm1)},
      {"Floor", unary(ScalarOp::floor)},
      {"Greater", broadcasting(ir::greater)},
      {"GreaterOrEqual", broadcasting(ir::greater_equal)},
      {"IsInf", import_is_inf},
      {"IsNaN", plain([](const Arguments& in) { return not_equal(in[0], in[0]); })},
      {"Less", broadcasting(ScalarOp::less)},
      {"LessOrEqual", broadcasting(ScalarOp::less_equal)},
      {"Log", unary(ScalarOp::log)},
      {"Log1p", unary(ScalarOp::log1p)},
      {"Max", variadic(ScalarOp::maximum)},
      {"Mean",
       plain([](const Arguments& in) { return combine_all(ScalarOp::add, in) / in.size(); })},
      {"Min", variadic(ScalarOp::minimum)},
      {"Mod", import_mod},
      {"Mul", broadcasting(ScalarOp::multiply)},
      {"Neg", unary(ScalarOp::negate)},
      {"Not", plain([](const Arguments& in) { return logical_not(in[0]); })},
      {"Or", broadcasting(ScalarOp::bit_or)},
      {"Pow", broadcasting(ir::power)},
      {"Reciprocal", plain([](const Arguments& in) { return 1 / in[0]; })},
      {"Round", unary(ScalarOp::round)},
      {"Sign", plain([](const Arguments& in) { return sign(in[0]); })},
      {"Sin", unary(ScalarOp::sin)},
      {"Sinh", unary(ScalarOp::sinh)},
      {"Sqrt", unary(ScalarOp::sqrt)},
      {"Sub", broadcasting(ScalarOp::subtract)},
      {"Sum", variadic(ScalarOp::add)},
      {"Tan", unary(ScalarOp::tan)},
      {"Tanh", unary(ScalarOp::tanh)},
      {"Where", plain([](const Arguments& in) { return select(in[0], in[1], in[2]); })},
      {"Xor", broadcasting(ScalarOp::bit_xor)},
  };
}

}  // namespace treadle::onnx
