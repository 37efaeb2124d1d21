// Convolutions, products, pools and resizes.
#include <algorithm>

#include "import/armnn/layers.h"

namespace treadle::armnn {
namespace {

using building::Draft;

/// The fields from `first` on are for x, y and z, every `step`. The Builder has z first.
Shape read_per_axis(Layer& layer, int first, int rank, int step = 1, std::int32_t fallback = 0) {
  Shape list;
  for (int axis = rank; axis-- > 0;) list.push_back(layer.integer(first + axis * step, fallback));
  return list;
}

struct Parameters {
  Operand weights;
  Operand bias;
};

/// Older files have them within the layer, and newer ones as its inputs.
Parameters read_parameters(Layer& layer, int bias_option) {
  enum { kWeights = 2, kBias };
  const bool has_bias = layer.flag(bias_option);
  if (layer.inputs.size() > 1) return {layer.input(1), has_bias ? layer.input(2) : Operand()};
  Parameters parameters{layer.constant(kWeights), has_bias ? layer.constant(kBias) : Operand()};
  require(parameters.weights && (parameters.bias || !has_bias), "its weights or bias are missing");
  return parameters;
}

struct Convolution : Parameters {
  ConvolutionOptions options;
};

/// The descriptor has pads in pairs, strides, perhaps dilations, the bias's flag and the layout.
Convolution read_convolution(Layer& layer, int rank, bool has_dilations) {
  const int bias_option = (has_dilations ? 4 : 3) * rank;
  return {read_parameters(layer, bias_option),
          {.strides = read_per_axis(layer, 2 * rank, rank),
           .dilations = has_dilations ? read_per_axis(layer, 3 * rank, rank, 1, 1) : Shape(),
           .pad_before = read_per_axis(layer, 0, rank, 2),
           .pad_after = read_per_axis(layer, 1, rank, 2),
           .layout = layer.layout(bias_option + 1,
                                  rank == 2 ? Layout::channels_first : Layout::channels_last)}};
}

Operand import_convolution_2d(Layer& layer) {
  const Convolution read = read_convolution(layer, 2, true);
  return layer.builder.convolution(layer.input(0), read.weights, read.bias, read.options);
}

/// In either layout, its weights are [depth, height, width, channels, filters].
Operand import_convolution_3d(Layer& layer) {
  const Convolution read = read_convolution(layer, 3, true);
  const bool is_last = read.options.layout == Layout::channels_last;
  const Operand filters =
      layer.builder.transpose(read.weights, is_last ? Axes{4, 0, 1, 2, 3} : Axes{4, 3, 0, 1, 2});
  return layer.builder.convolution(layer.input(0), filters, read.bias, read.options);
}

/// From [multiplier, channels, height, width], whose scales are those of the output's channels.
Operand modern_depthwise_weights(Builder& builder, const Operand& weights) {
  const Shape shape = weights.shape().value_or(Shape());
  require(shape.size() == 4, "its weights need four axes of known size");
  Encoding encoding = Draft::info(weights).encoding;
  encoding.axis = 3;
  const Operand moved =
      builder.transpose(Draft::reinterpret(weights, {encoding.dtype}), {2, 3, 1, 0});
  return Draft::reinterpret(builder.reshape(moved, {1, shape[2], shape[3], -1}), encoding);
}

Operand import_depthwise_convolution(Layer& layer) {
  const Convolution read = read_convolution(layer, 2, true);
  const Operand weights = layer.has_old_depthwise_weights
                              ? modern_depthwise_weights(layer.builder, read.weights)
                              : read.weights;
  return layer.builder.depthwise_convolution(layer.input(0), weights, read.bias, read.options);
}

/// Only the declared output says how far the result reaches.
Operand import_transposed_convolution(Layer& layer) {
  const Convolution read = read_convolution(layer, 2, false);
  const Shape shape = layer.output_shape();
  require(shape.size() == 4, "its output needs four axes");
  const size_t height = read.options.layout == Layout::channels_last ? 1 : 2;
  return layer.builder.transposed_convolution(layer.input(0), read.weights, read.bias, read.options,
                                              {shape[height], shape[height + 1]});
}

Operand import_fully_connected(Layer& layer) {
  enum { kBiasEnabled, kTransposed, kConstantWeights };
  layer.ignore({kConstantWeights});
  Builder& builder = layer.builder;
  auto [weights, bias] = read_parameters(layer, kBiasEnabled);
  if (!layer.flag(kTransposed)) weights = builder.transpose(weights, {1, 0});
  const Shape shape = weights.shape().value_or(Shape());
  require(shape.size() == 2, "its weights need two axes of known size");
  return builder.fully_connected(builder.reshape(layer.input(0), {-1, shape[1]}), weights, bias);
}

/// In a channels-last layout, the matrices are in the two axes before the last.
Operand import_batch_matmul(Layer& layer) {
  enum { kTransposeX, kTransposeY, kAdjointX, kAdjointY, kLayoutX, kLayoutY };
  layer.expect_default(kAdjointX, "adjointX");
  layer.expect_default(kAdjointY, "adjointY");
  const MatmulOptions options{layer.flag(kTransposeX), layer.flag(kTransposeY)};
  const Layout layout = layer.layout(kLayoutX, Layout::channels_first);
  if (layout != layer.layout(kLayoutY, Layout::channels_first)) {
    fail(ErrorCode::unsupported, "operands of different layouts are not supported");
  }
  Builder& builder = layer.builder;
  if (layout == Layout::channels_first)
    return builder.matmul(layer.input(0), layer.input(1), options);

  Axes order = integer_range(0, std::ssize(layer.input_shape(0)));
  require(order.size() >= 3, "its layout needs three axes or more");
  std::rotate(order.end() - 3, order.end() - 1, order.end());
  const Operand a = builder.transpose(layer.input(0), order);
  const Operand b = builder.transpose(layer.input(1), order);
  return builder.permute(builder.matmul(a, b, options), order);
}

/// The descriptor has the function, pads in pairs, sizes, strides, and then the rest.
Operand import_pooling(Layer& layer, int rank) {
  enum { kRounding, kPaddingMethod, kLayout };
  const auto function =
      layer.choice(0, "poolType", {&Builder::max_pool, &Builder::average_pool, &Builder::l2_pool});
  const int rest = 1 + 4 * rank;
  Shape window = read_per_axis(layer, 1 + 2 * rank, rank);
  PoolOptions options{
      .strides = read_per_axis(layer, 1 + 3 * rank, rank),
      .pad_before = read_per_axis(layer, 1, rank, 2),
      .pad_after = read_per_axis(layer, 2, rank, 2),
      .ceil_mode = layer.choice(rest + kRounding, "outputShapeRounding", {false, true}),
      .count_padding = layer.choice(rest + kPaddingMethod, "paddingMethod", {true, false}),
      .layout = layer.layout(rest + kLayout)};
  if (options.strides == Shape(rank, 0)) {  // This stands for one window over everything.
    window = layer.input_shape(0);
    require(std::ssize(window) == rank + 2, "its input needs {} axes", rank + 2);
    window.erase(options.layout == Layout::channels_last ? window.end() - 1 : window.begin() + 1);
    window.erase(window.begin());
    options = {.layout = options.layout};
  }
  return (layer.builder.*function)(layer.input(0), window, options);
}

/// The layout is followed by the flags for aligned corners and for half-pixel centres.
Operand resize(Layer& layer, const Shape& sizes, ResizeMode mode, int layout) {
  ResizeOptions options{mode, ResizeGrid::asymmetric, layer.layout(layout)};
  if (layer.flag(layout + 2)) options.grid = ResizeGrid::half_pixel;
  if (layer.flag(layout + 1)) options.grid = ResizeGrid::align_corners;
  return layer.builder.resize(layer.input(0), sizes, options);
}

Operand import_resize(Layer& layer) {
  enum { kHeight, kWidth, kMethod, kLayout };
  const auto mode = layer.choice(kMethod, "method", {ResizeMode::nearest, ResizeMode::linear});
  return resize(layer, {layer.integer(kHeight), layer.integer(kWidth)}, mode, kLayout);
}

Operand import_resize_bilinear(Layer& layer) {
  enum { kWidth, kHeight, kLayout };
  return resize(layer, {layer.integer(kHeight), layer.integer(kWidth)}, ResizeMode::linear,
                kLayout);
}

}  // namespace

LayerTable spatial_layers() {
  return {
      {"BatchMatMul", import_batch_matmul},
      {"Convolution2d", import_convolution_2d},
      {"Convolution3d", import_convolution_3d},
      {"DepthwiseConvolution2d", import_depthwise_convolution},
      {"FullyConnected", import_fully_connected},
      {"Pooling2d", [](Layer& layer) { return import_pooling(layer, 2); }},
      {"Pooling3d", [](Layer& layer) { return import_pooling(layer, 3); }},
      {"Resize", import_resize},
      {"ResizeBilinear", import_resize_bilinear},
      {"TransposeConvolution2d", import_transposed_convolution},
  };
}

}  // namespace treadle::armnn
