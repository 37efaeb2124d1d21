// Activations, arithmetic, logic, conversions and constants.
#include "import/armnn/layers.h"

namespace treadle::armnn {
namespace {

using building::Draft;

using Unary = Operand (Builder::*)(const Operand&);
using Binary = Operand (Builder::*)(const Operand&, const Operand&);

Operand apply(Layer& layer, Unary function) { return (layer.builder.*function)(layer.input(0)); }

Operand apply(Layer& layer, Binary function) {
  return (layer.builder.*function)(layer.input(0), layer.input(1));
}

template <typename Function>
LayerImporter always(Function function) {
  return [=](Layer& layer) { return apply(layer, function); };
}

Operand import_activation(Layer& layer) {
  enum { kFunction, kA, kB };
  enum {
    kSigmoid,
    kTanH,
    kLinear,
    kReLu,
    kBoundedReLu,
    kSoftReLu,
    kLeakyReLu,
    kAbs,
    kSqrt,
    kSquare,
    kElu,
    kHardSwish,
    kGelu,
  };
  Builder& builder = layer.builder;
  const Operand& x = layer.input(0);
  const double a = layer.real(kA);
  const double b = layer.real(kB);
  switch (const int function = layer.enumeration(kFunction)) {
    case kSigmoid: return builder.sigmoid(x);
    case kTanH: return builder.scaled_tanh(x, a, b);
    case kLinear: return builder.linear(x, a, b);
    case kReLu: return builder.relu(x);
    case kBoundedReLu: return builder.clamp(x, b, a);
    case kSoftReLu: return builder.softplus(x);
    case kLeakyReLu: return builder.leaky_relu(x, a);
    case kAbs: return builder.abs(x);
    case kSqrt: return builder.sqrt(x);
    case kSquare: return builder.square(x);
    case kElu: return builder.elu(x, a);
    case kHardSwish: return builder.hard_swish(x);
    case kGelu: return builder.gelu(x);
    default: Layer::refuse("activationFunction", function);
  }
}

Operand import_unary(Layer& layer) {
  return apply(layer, layer.choice<Unary>(0, "operation",
                                          {&Builder::abs, &Builder::rsqrt, &Builder::sqrt,
                                           &Builder::exp, &Builder::negate, &Builder::logical_not,
                                           &Builder::log, &Builder::sin, &Builder::ceil}));
}

Operand import_binary(Layer& layer) {
  return apply(layer, layer.choice<Binary>(
                          0, "operation",
                          {&Builder::add, &Builder::divide, &Builder::maximum, &Builder::minimum,
                           &Builder::multiply, &Builder::subtract, &Builder::squared_difference,
                           &Builder::power, &Builder::floor_divide}));
}

Operand import_comparison(Layer& layer) {
  return apply(layer,
               layer.choice<Binary>(0, "operation",
                                    {&Builder::equal, &Builder::greater, &Builder::greater_equal,
                                     &Builder::less, &Builder::less_equal, &Builder::not_equal}));
}

Operand import_logical_binary(Layer& layer) {
  return apply(layer,
               layer.choice<Binary>(0, "operation", {&Builder::logical_and, &Builder::logical_or}));
}

/// Converting is what the importer does after every layer.
Operand import_conversion(Layer& layer) { return layer.input(0); }

const Encoding& declared_encoding(const Layer& layer) {
  require(layer.outputs.size() == 1, "it needs one output");
  return layer.outputs[0].encoding;
}

/// It converts the stored elements, whatever they stand for.
Operand import_cast(Layer& layer) {
  const Encoding& result = declared_encoding(layer);
  const Operand stored = Draft::reinterpret(layer.input(0), {layer.input(0).dtype()});
  return Draft::reinterpret(layer.builder.cast(stored, result.dtype), result);
}

/// The layers that read it go by what its output declares.
Operand import_constant(Layer& layer) {
  layer.ignore({0, 1, 2});  // The tensor lies where other layers have their descriptor.
  const Operand tensor = layer.constant(1);
  const Encoding& declared = declared_encoding(layer);
  return tensor.dtype() == declared.dtype ? Draft::reinterpret(tensor, declared) : tensor;
}

/// Its input must hold the shape that its output declares.
Operand import_fill(Layer& layer) {
  return layer.builder.fill(declared_encoding(layer).decoded_dtype(), layer.output_shape(),
                            layer.real(0));
}

}  // namespace

LayerTable elementwise_layers() {
  return {
      {"Abs", always(&Builder::abs)},           {"Activation", import_activation},
      {"Addition", always(&Builder::add)},      {"Cast", import_cast},
      {"Comparison", import_comparison},        {"Constant", import_constant},
      {"Dequantize", import_conversion},        {"Division", always(&Builder::divide)},
      {"ElementwiseBinary", import_binary},     {"ElementwiseUnary", import_unary},
      {"Equal", always(&Builder::equal)},       {"Fill", import_fill},
      {"Floor", always(&Builder::floor)},       {"Greater", always(&Builder::greater)},
      {"LogicalBinary", import_logical_binary}, {"Maximum", always(&Builder::maximum)},
      {"Minimum", always(&Builder::minimum)},   {"Multiplication", always(&Builder::multiply)},
      {"Prelu", always(&Builder::prelu)},       {"Quantize", import_conversion},
      {"Rsqrt", always(&Builder::rsqrt)},       {"Subtraction", always(&Builder::subtract)},
  };
}

}  // namespace treadle::armnn
