// Quantised operators. The Integer ones sum exactly in int32; the QLinear ones compute in float.
#include "ir/ops/quantization.h"

#include "base/error.h"
#include "import/onnx/operators.h"
#include "import/onnx/window_attributes.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// Which elements share a scale or zero point: all, those along all but one axis, or blocks.
struct Granularity {
  int64_t axis = 1;
  int64_t block_size = 0;

  static Granularity read(NodeReader& node) {
    return {node.integer("axis", 1), node.integer("block_size", 0)};
  }

  /// A parameter, which may be omitted, shaped to broadcast against x.
  Value spread(const Value& parameter, const Value& x) const {
    if (!parameter) return {};
    if (parameter.size() == 1) return reshape(parameter, {});
    if (block_size > 0)
      return gather(parameter, iota(x.builder(), x.size(axis)) / block_size, axis);
    return parameter.rank() == 1 ? along_axis(parameter, axis, x.rank()) : parameter;
  }

  /// The inputs from `first` on are the integers, their scale and their zero point.
  Value real(const Arguments& in, size_t first) const {
    const Value x = in[first];
    return dequantize(x, cast(spread(in[first + 1], x), DataType::float32),
                      spread(in[first + 2], x));
  }
};

constexpr Granularity kByRow{-2};
constexpr Granularity kByColumn{-1};
constexpr Granularity kByFilter{0};

Composite import_quantize(NodeReader& node) {
  node.ignore({"saturate", "precision"});  // For 8-bit floats; and float32 always divides.
  const auto granularity = Granularity::read(node);
  const DataType dtype = node.optional_type("output_dtype").value_or(DataType::uint8);
  return [=](const Arguments& in) {
    return quantize(in[0], granularity.spread(in[1], in[0]), granularity.spread(in[2], in[0]),
                    in[2] ? in[2].dtype() : dtype);
  };
}

Composite import_dequantize(NodeReader& node) {
  const auto granularity = Granularity::read(node);
  const std::optional<DataType> dtype = node.optional_type("output_dtype");
  return [=](const Arguments& in) {
    return cast(granularity.real(in, 0), dtype.value_or(in[1].dtype()));
  };
}

/// Quantises by the scale and zero point that are the inputs from `first` on.
Value requantized(const Value& x, const Arguments& in, size_t first) {
  return quantize(x, reshape(in[first], {}), reshape(in[first + 1], {}), in[first + 1].dtype());
}

Value matmul_integer(const Arguments& in) {
  return matmul(centered_integers(in[0], kByRow.spread(in[2], in[0])),
                centered_integers(in[1], kByColumn.spread(in[3], in[1])));
}

Value qlinear_matmul(const Arguments& in) {
  return requantized(matmul(kByRow.real(in, 0), kByColumn.real(in, 3)), in, 6);
}

Composite import_conv_integer(NodeReader& node) {
  const Convolution convolution = Convolution::read(node);
  return [=](const Arguments& in) {
    return convolution.apply(centered_integers(in[0], Granularity().spread(in[2], in[0])),
                             centered_integers(in[1], kByFilter.spread(in[3], in[1])), {});
  };
}

Composite import_qlinear_conv(NodeReader& node) {
  const Convolution convolution = Convolution::read(node);
  return [=](const Arguments& in) {
    const Value bias = in[8] ? dequantize(in[8], reshape(in[1], {}) * in[4], {}) : Value();
    return requantized(convolution.apply(Granularity().real(in, 0), kByFilter.real(in, 3), bias),
                       in, 6);
  };
}

}  // namespace

OperatorTable quantization_operators() {
  return {
      {"ConvInteger", import_conv_integer},
      {"DequantizeLinear", import_dequantize},
      {"DynamicQuantizeLinear",
       plain([](const Arguments& in) { return quantize_dynamically(in[0]); })},
      {"MatMulInteger", plain(matmul_integer)},
      {"QLinearConv", import_qlinear_conv},
      {"QLinearMatMul", plain(qlinear_matmul)},
      {"QuantizeLinear", import_quantize},
  };
}

}  // namespace treadle::onnx
