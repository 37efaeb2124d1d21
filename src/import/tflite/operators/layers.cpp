// Convolutions, pools, products and resizes. TFLite's are channels-last, as the primitives are.
#include <algorithm>

#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/resize.h"
#include "ir/ops/window.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// Every windowed operator's options start with the padding; the two-axis ones go on with these.
enum { kPadding, kStrideWidth, kStrideHeight };

struct Sliding {
  Window window;
  Padding padding;
  Activation activation;

  /// `dilation` is the position of the width's dilation, which the height's follows.
  static Sliding read(OperatorReader& node, int activation, std::optional<int> dilation = {}) {
    Sliding result{{.strides = {node.integer(kStrideHeight), node.integer(kStrideWidth)}},
                   read_padding(node),
                   node.activation(activation)};
    if (dilation)
      result.window.dilations = {node.integer(*dilation + 1, 1), node.integer(*dilation, 1)};
    return result;
  }

  static Padding read_padding(OperatorReader& node) {
    const int code = node.enumeration(kPadding);
    require(code <= 1, "its padding is neither SAME nor VALID");
    return code == 0 ? Padding::same_upper : Padding::given;
  }

  Window over(const Value& x, const Sizes& size) const {
    Window sized = window;
    sized.size = size;
    return complete_window(std::move(sized), x, padding);
  }

  /// `weights` are [filters, window..., channels / groups].
  Value convolution(const Value& x, const Value& weights, const Value& bias) const {
    const int64_t groups = x.size(-1) / std::max<int64_t>(weights.size(-1), 1);
    return activation(convolve(x, weights, bias, over(x, spatial_shape(weights)), groups));
  }
};

Composite import_conv(OperatorReader& node) {
  enum { kActivation = 3, kDilationWidth, kBiasType = 6 };
  node.ignore({kBiasType});
  const Sliding sliding = Sliding::read(node, kActivation, kDilationWidth);
  return [=](const Arguments& in) { return sliding.convolution(in[0], in[1], in[2]); };
}

Composite import_depthwise_conv(OperatorReader& node) {
  enum { kMultiplier = 3, kActivation, kDilationWidth };
  node.ignore({kMultiplier});
  const Sliding sliding = Sliding::read(node, kActivation, kDilationWidth);
  return [=](const Arguments& in) {
    return sliding.convolution(in[0], depthwise_filters(in[1]), in[2]);
  };
}

Sliding read_volume_sliding(OperatorReader& node) {
  enum { kStrideD = 1, kStrideW, kStrideH, kActivation, kDilationD, kDilationW, kDilationH };
  return {{.strides = {node.integer(kStrideD), node.integer(kStrideH), node.integer(kStrideW)},
           .dilations = {node.integer(kDilationD, 1), node.integer(kDilationH, 1),
                         node.integer(kDilationW, 1)}},
          Sliding::read_padding(node),
          node.activation(kActivation)};
}

Composite import_conv_3d(OperatorReader& node) {
  return [sliding = read_volume_sliding(node)](const Arguments& in) {
    return sliding.convolution(in[0], move_axis(in[1], -1, 0), in[2]);
  };
}

/// The inputs are the output's shape, the weights, the input and the bias.
Value transposed_convolution(const Arguments& in, const Value& filters, Sliding sliding) {
  const Integers shape = in[0].integers();
  require(shape.size() > 2, "its output shape does not suit its input");
  sliding.window.size = spatial_shape(filters);
  const Window window = transposed_window(sliding.window, in[2], sliding.padding,
                                          {shape.begin() + 1, shape.end() - 1});
  return sliding.activation(convolve_transposed(in[2], filters, in[3], window, 1));
}

Composite import_transpose_conv(OperatorReader& node) {
  enum { kActivation = 3, kBiasType };
  node.ignore({kBiasType});
  return [sliding = Sliding::read(node, kActivation)](const Arguments& in) {
    return transposed_convolution(in, in[1], sliding);
  };
}

Composite import_transpose_conv_3d(OperatorReader& node) {
  return [sliding = read_volume_sliding(node)](const Arguments& in) {
    return transposed_convolution(in, move_axis(in[1], -2, 0), sliding);
  };
}

/// MediaPipe's, whose options are a C struct.
Composite import_transpose_conv_bias(OperatorReader& node) {
  struct {
    std::int32_t padding, stride_width, stride_height;
  } options{};
  require(node.custom_options().size() >= sizeof(options), "its options are cut short");
  std::memcpy(&options, node.custom_options().data(), sizeof(options));
  constexpr int kSame = 1;
  const Window strides{.strides = {options.stride_height, options.stride_width}};
  const Padding padding = options.padding == kSame ? Padding::same_upper : Padding::given;
  return [sliding = Sliding{strides, padding, {}}](const Arguments& in) {
    return convolve_transposed(in[0], in[1], in[2], sliding.over(in[0], spatial_shape(in[1])), 1);
  };
}

OperatorImporter pooling(Value (*function)(const Value&, const Window&)) {
  enum { kWidth = 3, kHeight, kActivation };
  return [=](OperatorReader& node) -> Composite {
    const Sliding sliding = Sliding::read(node, kActivation);
    const Sizes size = {node.integer(kHeight), node.integer(kWidth)};
    return [=](const Arguments& in) {
      return sliding.activation(function(in[0], sliding.over(in[0], size)));
    };
  };
}

Value largest(const Value& x, const Window& window) { return pool(x, Reduction::maximum, window); }

Value average(const Value& x, const Window& window) {
  return average_pool(x, window, false, false);
}

Value root_mean_square(const Value& x, const Window& window) {
  return sqrt(average(x * x, window));
}

Composite import_fully_connected(OperatorReader& node) {
  enum { kActivation, kWeightsFormat, kKeepsAxes, kAsymmetricInputs, kBiasType };
  node.ignore({kAsymmetricInputs, kBiasType});
  node.expect_default(kWeightsFormat, "weights_format");
  const Activation activation = node.activation(kActivation);
  const bool keeps_axes = node.flag(kKeepsAxes);
  return [=](const Arguments& in) {
    return activation(
        linear(keeps_axes ? in[0] : reshape(in[0], {-1, in[1].size(-1)}), in[1], in[2]));
  };
}

Composite import_batch_matmul(OperatorReader& node) {
  enum { kTransposesFirst, kTransposesSecond, kAsymmetricInputs };
  node.ignore({kAsymmetricInputs});
  const bool first = node.flag(kTransposesFirst);
  const bool second = node.flag(kTransposesSecond);
  return [=](const Arguments& in) { return matmul(in[0], in[1], first, second); };
}

/// `align_corners` is the position of that option, which `half_pixel_centers` follows.
OperatorImporter resizing(Interpolation interpolation, int align_corners) {
  return [=](OperatorReader& node) -> Composite {
    const ResizeMethod method = tensorflow_resize_method(interpolation, node.flag(align_corners),
                                                         node.flag(align_corners + 1));
    return [=](const Arguments& in) { return resize_spatial(in[0], in[1].integers(), method); };
  };
}

}  // namespace

OperatorTable layer_operators() {
  return {
      {"AVERAGE_POOL_2D", pooling(average)},
      {"BATCH_MATMUL", import_batch_matmul},
      {"CONV_2D", import_conv},
      {"CONV_3D", import_conv_3d},
      {"CONV_3D_TRANSPOSE", import_transpose_conv_3d},
      {"Convolution2DTransposeBias", import_transpose_conv_bias},
      {"DEPTHWISE_CONV_2D", import_depthwise_conv},
      {"FULLY_CONNECTED", import_fully_connected},
      {"L2_POOL_2D", pooling(root_mean_square)},
      {"MAX_POOL_2D", pooling(largest)},
      {"RESIZE_BILINEAR", resizing(Interpolation::linear, 2)},
      {"RESIZE_NEAREST_NEIGHBOR", resizing(Interpolation::nearest, 0)},
      {"TRANSPOSE_CONV", import_transpose_conv},
  };
}

}  // namespace treadle::tflite
