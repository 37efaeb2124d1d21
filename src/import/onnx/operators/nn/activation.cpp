// Activation functions.
#include "ir/ops/nn/activation.h"

#include "import/onnx/operators.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

OperatorImporter unary(Value (*function)(const Value&)) {
  return plain([function](const Arguments& in) { return function(in[0]); });
}

/// An activation with the one attribute `alpha`.
OperatorImporter with_alpha(double fallback, Value (*function)(const Value&, double alpha)) {
  return [=](NodeReader& node) -> Composite {
    const double alpha = node.real("alpha", fallback);
    return [=](const Arguments& in) { return function(in[0], alpha); };
  };
}

Composite import_clip(NodeReader& node) {
  const std::optional<double> low = node.optional_real("min");
  const std::optional<double> high = node.optional_real("max");
  return [=](const Arguments& in) {
    Value x = in[0];
    if (low || in[1]) x = low ? maximum(x, *low) : maximum(x, reshape(in[1], {}));
    if (high || in[2]) x = high ? minimum(x, *high) : minimum(x, reshape(in[2], {}));
    return x;
  };
}

Composite import_gelu(NodeReader& node) {
  const auto function =
      node.choice<Value (*)(const Value&)>("approximate", {{"none", gelu}, {"tanh", gelu_tanh}});
  return [=](const Arguments& in) { return function(in[0]); };
}

Composite import_hard_sigmoid(NodeReader& node) {
  const double alpha = node.real("alpha", 0.2);
  const double beta = node.real("beta", 0.5);
  return [=](const Arguments& in) { return hard_sigmoid(in[0], alpha, beta); };
}

Composite import_prelu(NodeReader& node) {
  const bool slope_is_per_channel = node.opset() < 7;
  return [=](const Arguments& in) {
    const bool realign = slope_is_per_channel && in[1].rank() == 1 && in[0].rank() > 1;
    return leaky_relu(in[0], realign ? along_axis(in[1], 1, in[0].rank()) : in[1]);
  };
}

Composite import_selu(NodeReader& node) {
  const bool is_first = node.opset() < 6;
  const double alpha = node.real("alpha", is_first ? 1.6732 : 1.67326319217681884765625);
  const double gamma = node.real("gamma", is_first ? 1.0507 : 1.05070102214813232421875);
  return [=](const Arguments& in) { return elu(in[0], alpha) * gamma; };
}

Composite import_shrink(NodeReader& node) {
  const double bias = node.real("bias", 0);
  const double bound = node.real("lambd", 0.5);
  return [=](const Arguments& in) {
    const Value x = is_float(in[0].dtype()) ? in[0] : cast(in[0], DataType::float32);
    const Value shrunk = select(less(x, -bound), x + bias, select(greater(x, bound), x - bias, 0));
    return cast(shrunk, in[0].dtype());
  };
}

/// Before opset 13, these treat all axes from `axis` on as one.
OperatorImporter along_axes(Value (*function)(const Value&, AxisRange)) {
  return [=](NodeReader& node) -> Composite {
    const bool flattens = node.opset() < 13;
    const int64_t axis = node.integer("axis", flattens ? 1 : -1);
    return [=](const Arguments& in) {
      const int64_t first = normalize_axis(axis, in[0].rank());
      return function(in[0], {first, flattens ? in[0].rank() - first : 1});
    };
  };
}

Value plain_softmax(const Value& x, AxisRange axes) { return emit(Softmax{axes, false}, {x}); }

Value log_softmax(const Value& x, AxisRange axes) { return emit(Softmax{axes, true}, {x}); }

Value hardmax(const Value& x, AxisRange axes) {
  const auto [outer, size, inner] = axes.split(x.shape());
  const Value winner = arg_extreme(reshape(x, {outer, size, inner}), 1, true);
  const Value places = along_axis(iota(x.builder(), size), 1, 3);
  const DataType dtype = size <= INT32_MAX ? DataType::int32 : DataType::int64;
  const Value wins = equal(cast(winner, dtype), cast(places, dtype));
  return reshape(cast(wins, x.dtype()), x.shape());
}

Value swish(const Value& x, double alpha) { return x * sigmoid(x * alpha); }

/// The activation of the first input, times the second.
OperatorImporter gated(const OperatorImporter& import_activation) {
  return [=](NodeReader& node) -> Composite {
    const Composite activation = import_activation(node);
    return [=](const Arguments& in) { return activation(in).values[0] * in[1]; };
  };
}

}  // namespace

OperatorTable activation_operators() {
  return {
      {"Celu", with_alpha(1, celu)},
      {"Clip", import_clip},
      {"Elu", with_alpha(1, elu)},
      {"GeGLU", gated(import_gelu)},
      {"Gelu", import_gelu},
      {"HardSigmoid", import_hard_sigmoid},
      {"HardSwish", unary(hard_swish)},
      {"Hardmax", along_axes(hardmax)},
      {"LeakyRelu", with_alpha(0.01, [](const Value& x, double a) { return leaky_relu(x, a); })},
      {"LogSoftmax", along_axes(log_softmax)},
      {"Mish", unary([](const Value& x) { return x * tanh(softplus(x)); })},
      {"PRelu", import_prelu},
      {"Relu", unary(relu)},
      {"Selu", import_selu},
      {"Shrink", import_shrink},
      {"Sigmoid", unary(sigmoid)},
      {"Softmax", along_axes(plain_softmax)},
      {"Softplus", unary(softplus)},
      {"Softsign", unary(softsign)},
      {"SwiGLU", gated(with_alpha(1, swish))},
      {"Swish", with_alpha(1, swish)},
      {"ThresholdedRelu",
       with_alpha(1, [](const Value& x, double a) { return select(greater(x, a), x, 0); })},
  };
}

}  // namespace treadle::onnx
