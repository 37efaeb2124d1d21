// Convolutions and pools. ONNX's are channels-first, so each is wrapped in transposes that cancel.
#include "base/error.h"
#include "import/onnx/operators.h"
#include "import/onnx/window_attributes.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"
#include "ir/ops/reduction.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

Composite import_conv(NodeReader& node) {
  const Convolution convolution = Convolution::read(node);
  return [=](const Arguments& in) { return convolution.apply(in[0], in[1], in[2]); };
}

Composite import_causal_conv(NodeReader& node) {
  const int64_t dilation = node.integer("dilation", 1);
  const bool activates =
      node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return [=](const Arguments& in) {
    const int64_t history = checked_product(in[1].size(2) - 1, dilation);
    const Value x = in[3] ? concat({in[3], in[0]}, 2) : pad_axis(in[0], 2, history, 0);
    const WindowAttributes attributes{{.dilations = {dilation}}};
    const Convolution depthwise{attributes, x.size(1)};
    const Value y = in[0].size() == 0 ? in[0] : depthwise.apply(x, in[1], in[2]);
    return Values{activates ? y * sigmoid(y) : y, slice(x, 2, in[0].size(2), x.size(2))};
  };
}

/// From [channels, filters / groups, window...] to [filters, window..., channels / groups].
Value transposed_weights(const Value& weights, int64_t groups) {
  require(groups > 0 && weights.size(0) % groups == 0, "{} channels do not split into {} groups",
          weights.size(0), groups);
  Sizes shape = weights.shape();
  shape[0] /= groups;
  shape.insert(shape.begin(), groups);
  const Value moved = move_axis(reshape(weights, shape), 1, -1);
  shape = moved.shape();
  shape[1] *= groups;
  return reshape(moved, {shape.begin() + 1, shape.end()});
}

struct TransposedOutput {
  Integers extra;  ///< Added at the end of each axis.
  Integers shape;  ///< If given, it decides the pads.

  Window fit(Window window, const Value& x, Padding padding) const {
    const size_t rank = window.size.size();
    require((extra.empty() || extra.size() == rank) && (shape.empty() || shape.size() >= rank),
            "its output_padding or output_shape does not suit its input");
    verify_sizes(extra);
    verify_sizes(shape);
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t more = extra.empty() ? 0 : extra[axis];
      if (!shape.empty() || padding != Padding::given) {
        const int64_t same = checked_product(x.shape()[axis + 1], window.strides[axis]);
        const int64_t wanted = shape.empty() ? same : IntegerSpan(shape).last(rank)[axis];
        const int64_t cut = spread_size(x.shape()[axis + 1], window, axis) + more - wanted;
        const int64_t half = padding == Padding::same_upper ? cut / 2 : cut - cut / 2;
        window.pads_before[axis] = std::max<int64_t>(half, 0);
        window.pads_after[axis] = cut - window.pads_before[axis];
      }
      window.pads_after[axis] -= more;
    }
    return window;
  }
};

Composite import_conv_transpose(NodeReader& node) {
  const auto attributes = WindowAttributes::read(node);
  const int64_t groups = node.integer("group", 1);
  const TransposedOutput output{node.integers("output_padding"), node.integers("output_shape")};
  return [=](const Arguments& in) {
    const Value x = to_channels_last(in[0]);
    const Value weights = transposed_weights(in[1], groups);
    const Window window = output.fit(attributes.over(x, weights), x, attributes.padding);
    return to_channels_first(convolve_transposed(x, weights, in[2], window, groups));
  };
}

Composite import_average_pool(NodeReader& node) {
  const auto attributes = WindowAttributes::read(node);
  const bool ceil_mode = node.flag("ceil_mode");
  const bool count_padding = node.flag("count_include_pad");
  return [=](const Arguments& in) {
    const Value x = to_channels_last(in[0]);
    return to_channels_first(average_pool(x, attributes.over(x), ceil_mode, count_padding));
  };
}

/// The flat position of each element of a channels-first x, itself channels-last.
Value flat_positions(const Value& x, bool column_major) {
  Integers order = integer_range(0, x.rank());
  if (column_major) std::reverse(order.begin() + 2, order.end());
  const Value positions = reshape(iota(x.builder(), x.size()), permuted(x.shape(), order));
  return to_channels_last(transpose(positions, order));
}

Composite import_max_pool(NodeReader& node) {
  const auto attributes = WindowAttributes::read(node);
  const bool ceil_mode = node.flag("ceil_mode");
  const bool column_major = node.flag("storage_order");
  const bool gives_indices = node.has_output(1);
  return [=](const Arguments& in) {
    const Value x = to_channels_last(in[0]);
    const Window window = attributes.over(x);
    const Value largest = pool(x, Reduction::maximum, window, ceil_mode);
    if (!gives_indices) return Values{to_channels_first(largest)};
    const Value positions = flat_positions(in[0], column_major);
    return Values{to_channels_first(largest),
                  to_channels_first(label_of_first_match(x, positions, largest, window))};
  };
}

Value raise(const Value& x, double exponent) { return power(x, scalar_like(x, exponent)); }

Composite import_lp_pool(NodeReader& node) {
  const auto attributes = WindowAttributes::read(node);
  const bool ceil_mode = node.flag("ceil_mode");
  const auto order = static_cast<double>(node.integer("p", 2));
  return [=](const Arguments& in) {
    const Value x = raise(abs(to_channels_last(in[0])), order);
    return to_channels_first(
        raise(pool(x, Reduction::sum, attributes.over(x), ceil_mode), 1 / order));
  };
}

Integers spatial_axes(const Value& x) { return integer_range(2, x.rank()); }

Value global_average_pool(const Arguments& in) { return mean(in[0], spatial_axes(in[0])); }

Value global_max_pool(const Arguments& in) {
  return reduce(in[0], Reduction::maximum, spatial_axes(in[0]));
}

Composite import_global_lp_pool(NodeReader& node) {
  const auto order = static_cast<double>(node.integer("p", 2));
  return [=](const Arguments& in) {
    return raise(sum(raise(abs(in[0]), order), spatial_axes(in[0])), 1 / order);
  };
}

}  // namespace

OperatorTable window_operators() {
  return {
      {"AveragePool", import_average_pool},
      {"CausalConvWithState", import_causal_conv},
      {"Conv", import_conv},
      {"ConvTranspose", import_conv_transpose},
      {"GlobalAveragePool", plain(global_average_pool)},
      {"GlobalLpPool", import_global_lp_pool},
      {"GlobalMaxPool", plain(global_max_pool)},
      {"LpPool", import_lp_pool},
      {"MaxPool", import_max_pool},
  };
}

}  // namespace treadle::onnx
