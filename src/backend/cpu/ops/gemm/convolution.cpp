// Conv as a Gemm whose lhs is the image itself: each row is one window of it.
#include <numeric>

#include "backend/cpu/ops/copy.h"
#include "backend/cpu/ops/gemm/gemm.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

/// The window's padding, for all the axes of an image.
ir::Pad border_of(const ir::Window& window) {
  const auto around = [](Sizes pads) {
    pads.insert(pads.begin(), 0);
    pads.push_back(0);
    return pads;
  };
  return {around(window.pads_before), around(window.pads_after)};
}

/// The input with dense channels and its border of zeros, so that no window needs a check. Copying
/// it costs little next to using each element once for every tap and filter.
Strided bordered_image(Builder& builder, const Group& group, const ir::Window& window) {
  const Access& input = group.inputs[0];
  const ir::View& view = input.view;
  const ir::Pad border = border_of(window);
  const Sizes shape = padded_shape(view.shape, border);
  Strided image{builder.address(input), view.strides};
  if (std::ranges::equal(shape, view.shape, may_assume_equal) &&
      (shape.back() == 1 || view.strides.back() == 1))
    return image;

  const DataType dtype = builder.dtype(input);
  const Address zero =
      is_integer_gemm(*group.anchor) ? builder.address(group.inputs[2]) : builder.zero();
  const Address copy = builder.temporary(element_count(shape), size_of(dtype));
  builder.add(pad_loops(builder.kernels(), dtype, view.shape, image, border, zero, copy));
  return {copy, dense_strides(shape)};
}

/// Taps that follow each other in memory form one span, which matters most with few channels.
Lhs windows_of(const Strided& image, const ir::Window& window, int64_t group_channels,
               const Sizes& output) {
  Lhs lhs{image.address, {{output.begin(), output.end() - 1}, {{image.strides[0]}}}};
  Sizes tap_strides;
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    lhs.rows.strides[0].push_back(image.strides[axis + 1] * window.strides[axis]);
    tap_strides.push_back(image.strides[axis + 1] * window.dilations[axis]);
  }
  Sizes& k_spans = lhs.k_spans;
  for_each_index(window.size, [&](IntegerSpan tap) {
    const Size offset = std::inner_product(tap.begin(), tap.end(), tap_strides.begin(), Size(0));
    if (k_spans.empty() || k_spans.end()[-2] + k_spans.back() != offset) {
      k_spans.insert(k_spans.end(), {offset, 0});
    }
    k_spans.back() += group_channels;
  });
  return lhs;
}

/// Only where the padding is wide, as with a large dilation, do whole blocks of rows skip a tap.
std::optional<PaddedAxis> padded_axis_of(const ir::Window& window, const Sizes& input,
                                         const Sizes& output, int64_t k_size) {
  if (std::max(window.pads_before[0].hint(), window.pads_after[0].hint()) < 2) return std::nullopt;
  return PaddedAxis{
      .input_size = input[1],
      .output_size = output[1],
      .padding_before = window.pads_before[0],
      .rows_per_output = element_count(SizeSpan(output).subspan(2, output.size() - 3)),
      .taps = window.size[0],
      .stride = window.strides[0],
      .dilation = window.dilations[0],
      .k_per_tap = k_size / window.size[0]};
}

}  // namespace

std::string add_conv(Builder& builder, const Group& group, const ir::Conv& op,
                     const Formula& formula) {
  const ir::Node& node = *group.anchor;
  if (is_depthwise(builder.graph(), node)) return add_depthwise(builder, group, op, formula);
  if (winograd_tile_size(builder.graph(), node) > 0) {
    return add_winograd(builder, group, op, formula);
  }

  const Access& weights = group.inputs[1];
  const int64_t channels = weights.view.shape.back();
  const int64_t filters = formula.shape.back() / op.groups;
  const int64_t k_size = element_count(op.window.size) * channels;
  const bool joins_taps = op.groups == 1 && op.window.dilations.back() == 1;
  const ir::View matrices{
      {op.groups, k_size, filters}, {filters * k_size, 1, k_size}, weights.view.offset};

  const Strided image = bordered_image(builder, group, op.window);
  Lhs windows = windows_of(image, op.window, channels, formula.shape);
  windows.padded_axis =
      padded_axis_of(op.window, group.inputs[0].view.shape, formula.shape, k_size);
  const Gemm gemm{std::move(windows),
                  {weights.value, matrices},
                  joins_taps ? op.window.size.back() * channels : channels,
                  {{{op.groups}, {{channels}, {1}}}, 0, filters}};
  return add_gemm(builder, group, gemm, formula,
                  k_size == channels ? "pointwise convolution" : "direct convolution");
}

}  // namespace treadle::cpu
