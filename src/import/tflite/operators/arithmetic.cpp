// Elementwise arithmetic, logic, activations and conversions.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "import/tflite/operators.h"
#include "import/tflite/stored_integers.h"
#include "ir/ops/bit_cast.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/activation.h"
#include "ir/ops/nn/fourier.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

OperatorImporter unary(const Activation& function) {
  return plain([=](const Arguments& in) { return function(in[0]); });
}

OperatorImporter unary(ScalarOp op) {
  return unary([=](const Value& x) { return elementwise(op, {x}); });
}

OperatorImporter of_two(const std::function<Value(const Value&, const Value&)>& function) {
  return plain([=](const Arguments& in) { return function(in[0], in[1]); });
}

OperatorImporter of_two(ScalarOp op) {
  return plain([=](const Arguments& in) { return binary(op, in[0], in[1]); });
}

OperatorImporter with_activation(ScalarOp op) {
  enum { kActivation, kPowerOfTwoScale };
  return [=](OperatorReader& node) -> Composite {
    node.ignore({kPowerOfTwoScale});  // It chooses between two approximations in int16.
    // A sum or a difference is the same for each part of complex numbers.
    const bool is_linear = op == ScalarOp::add || op == ScalarOp::subtract;
    if (is_linear && std::ranges::all_of(node.inputs(), &Encoding::is_complex))
      node.allow_complex();
    const Activation activation = node.activation(kActivation);
    return [=](const Arguments& in) { return activation(binary(op, in[0], in[1])); };
  };
}

OperatorImporter clamping(double low, double high) {
  return unary([=](const Value& x) { return clamp(x, low, high); });
}

Value add_all(const Arguments& in) {
  Value total = in[0];
  for (size_t index = 1; index < in.size(); ++index) total = total + in[index];
  return total;
}

Value squared_difference(const Value& a, const Value& b) { return square(a - b); }

/// LiteRT clamps the distance to what the type allows.
Value clamped_right_shift(const Value& x, const Value& distance) {
  return binary(ScalarOp::shift_right, x, clamp(distance, 0, 8 * size_of(x.dtype()) - 1));
}

/// From complex numbers to others, it takes the real part.
Composite import_cast(OperatorReader& node) {
  enum { kInputType, kOutputType };
  node.ignore({kInputType, kOutputType});  // They are those of its tensors.
  node.keep_encoded();
  require(node.inputs().size() == 1 && node.outputs().size() == 1,
          "it needs one input and one output");
  return [from = node.input(0), to = node.output(0)](const Arguments& in) {
    if (from.is_complex == to.is_complex) return cast(in[0], to.dtype);
    if (from.is_complex) return cast(split_complex(in[0]).real, to.dtype);
    const Value real = cast(in[0], to.dtype);
    return join_complex({real, full(in.builder(), real.type(), 0)});
  };
}

Composite import_multiply(OperatorReader& node) {
  if (!node.output(0).is_complex) return with_activation(ScalarOp::multiply)(node);
  node.expect_default(0, "fused_activation_function");
  require(node.input(0).is_complex && node.input(1).is_complex, "its inputs should be complex");
  node.allow_complex();
  return [](const Arguments& in) {
    const Complex a = split_complex(in[0]);
    const Complex b = split_complex(in[1]);
    return join_complex(
        {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real});
  };
}

Composite import_bitcast(OperatorReader& node) {
  node.keep_encoded();
  require(node.node().outputs.size() == 1, "it needs one output");
  return [dtype = node.node().outputs[0].dtype](const Arguments& in) {
    return bit_cast(in[0], dtype);
  };
}

/// Rounds to the steps between two bounds, which are first moved so that zero is a step.
Composite import_fake_quant(OperatorReader& node) {
  enum { kMinimum, kMaximum, kBits, kNarrowRange };
  node.expect_default(kNarrowRange, "narrow_range");
  const auto least = static_cast<float>(node.real(kMinimum));
  const auto most = static_cast<float>(node.real(kMaximum));
  const int64_t bits = node.integer(kBits);
  require(least < most && bits >= 1 && bits <= 16, "its range or its number of bits is wrong");
  // In float32, as in LiteRT: zero lies midway between two steps of a symmetric range.
  const auto steps = static_cast<float>((1 << bits) - 1);
  const float scale = (most - least) / steps;
  const float start = -std::round(std::clamp(-least / scale, 0.0F, steps));
  return [=](const Arguments& in) {
    return clamp(floor(in[0] / scale + 0.5), start, start + steps) * scale;
  };
}

/// A sparse tensor is made dense as it is read.
Composite import_densify(OperatorReader& node) {
  node.keep_encoded();
  return [](const Arguments& in) { return in[0]; };
}

Composite import_gelu(OperatorReader& node) {
  const bool approximate = node.flag(0);
  return [=](const Arguments& in) { return approximate ? gelu_tanh(in[0]) : gelu(in[0]); };
}

Composite import_leaky_relu(OperatorReader& node) {
  const double alpha = node.real(0);
  return [=](const Arguments& in) { return leaky_relu(in[0], alpha); };
}

}  // namespace

OperatorTable arithmetic_operators() {
  // Converting is what the importer does around every operator, so these two add nothing.
  const OperatorImporter conversion = unary([](const Value& x) { return x; });
  return {
      {"ABS", unary(ScalarOp::abs)},
      {"ADD", with_activation(ScalarOp::add)},
      {"ADD_N", plain(add_all)},
      {"ATAN2", of_two(ScalarOp::atan2)},
      {"BITCAST", import_bitcast},
      {"BITWISE_XOR", of_two(ScalarOp::bit_xor)},
      {"CAST", import_cast},
      {"CEIL", unary(ScalarOp::ceil)},
      {"COS", unary(ScalarOp::cos)},
      {"DENSIFY", import_densify},
      {"DEQUANTIZE", conversion},
      {"DIV", with_activation(ScalarOp::divide)},
      {"ELU", unary([](const Value& x) { return elu(x, 1); })},
      {"EQUAL", of_two(ScalarOp::equal)},
      {"EXP", unary(ScalarOp::exp)},
      {"FAKE_QUANT", import_fake_quant},
      {"FLOOR", unary(ScalarOp::floor)},
      {"FLOOR_DIV", of_two(floor_divide)},
      {"FLOOR_MOD", of_two(floor_modulo)},
      {"GELU", import_gelu},
      {"GREATER", of_two(ir::greater)},
      {"GREATER_EQUAL", of_two(ir::greater_equal)},
      {"HARD_SWISH", unary(hard_swish)},
      {"LEAKY_RELU", import_leaky_relu},
      {"LESS", of_two(ScalarOp::less)},
      {"LESS_EQUAL", of_two(ScalarOp::less_equal)},
      {"LOG", unary(ScalarOp::log)},
      {"LOGICAL_AND", of_two(ScalarOp::bit_and)},
      {"LOGICAL_NOT", unary(logical_not)},
      {"LOGICAL_OR", of_two(ScalarOp::bit_or)},
      {"LOGISTIC", unary(ScalarOp::sigmoid)},
      {"MAXIMUM", moving(of_two(ScalarOp::maximum))},
      {"MINIMUM", moving(of_two(ScalarOp::minimum))},
      {"MUL", import_multiply},
      {"NEG", unary(ScalarOp::negate)},
      {"NOT_EQUAL", of_two(not_equal)},
      {"POW", of_two(power)},
      {"PRELU", of_two(leaky_relu)},
      {"QUANTIZE", conversion},
      {"RELU", unary(relu)},
      {"RELU6", clamping(0, 6)},
      {"RELU_0_TO_1", clamping(0, 1)},
      {"RELU_N1_TO_1", clamping(-1, 1)},
      {"RIGHT_SHIFT", of_two(clamped_right_shift)},
      {"ROUND", unary(ScalarOp::round)},
      {"RSQRT", unary(ir::rsqrt)},
      {"SIGN", unary(sign)},
      {"SIN", unary(ScalarOp::sin)},
      {"SQRT", unary(ScalarOp::sqrt)},
      {"SQUARE", unary(square)},
      {"SQUARED_DIFFERENCE", of_two(squared_difference)},
      {"SUB", with_activation(ScalarOp::subtract)},
      {"TANH", unary(ScalarOp::tanh)},
  };
}

}  // namespace treadle::tflite
