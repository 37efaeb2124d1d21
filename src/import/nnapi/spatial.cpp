// Convolutions, pools and resizes. NNAPI names the width before the height.
#include <array>
#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "import/builder/layout.h"
#include "import/nnapi/operations.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/nn/resize.h"
#include "ir/ops/nn/window.h"
#include "ir/ops/reduction.h"

namespace treadle::nnapi {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)
using building::from_layout;
using building::to_layout;

/// The parameters of a window: four pads or a PaddingCode, two strides, the operation's own, a
/// FuseCode, and perhaps the layout and two dilations.
class Sliding {
 public:
  Sliding(const Call& in, size_t first, size_t own_count) : in_(in) {
    enum { kSame = 1, kValid };
    const Value after_short_form = in[first + own_count + 4];
    const bool has_pads = after_short_form && after_short_form.dtype() == DataType::int32;
    if (has_pads) {
      window_.pads_before = {amount(first + 2), amount(first)};
      window_.pads_after = {amount(first + 3), amount(first + 1)};
    } else {
      const int64_t code = in.integer(first);
      require(code == kSame || code == kValid, "there is no PaddingCode {}", code);
      if (code == kSame) padding_ = Padding::same_upper;
    }
    own_ = first + (has_pads ? 6 : 3);
    fuse_ = own_ + own_count;
    window_.strides = {in.integer(own_ - 1), in.integer(own_ - 2)};
    window_.dilations = {in.integer_or(fuse_ + 3, 1), in.integer_or(fuse_ + 2, 1)};
  }

  int64_t own(size_t index) const { return in_.integer(own_ + index); }
  Layout layout() const { return in_.layout(fuse_ + 1); }
  Padding padding() const { return padding_; }

  Value input() const {
    require(in_[0].rank() == 4, "its input needs rank 4, not {}", in_[0].rank());
    return from_layout(in_[0], layout());
  }

  Window window(const Integers& size) const {
    Window sized = window_;
    sized.size = size;
    return sized;
  }

  Value finish(const Value& result) const { return to_layout(in_.fuse(fuse_, result), layout()); }

  Value convolve(const Value& filters, int64_t groups) const {
    const Value x = input();
    const Window whole = complete_window(window(spatial_shape(filters)), x, padding_);
    return finish(ir::convolve(x, filters, in_[2], whole, groups));
  }

 private:
  int64_t amount(size_t index) const {
    require(in_.integer(index) >= 0, "its padding is negative");
    return in_.integer(index);
  }

  const Call& in_;
  Window window_;
  Padding padding_ = Padding::given;
  size_t own_ = 0;
  size_t fuse_ = 0;
};

Results depthwise(const Call& in) {
  const Sliding sliding(in, 3, 1);
  const int64_t channels = sliding.input().size(-1);
  require(in[1].size(0) == 1 && in[1].size(-1) == channels * sliding.own(0),
          "its weights should be [1, height, width, channels * multiplier]");
  return sliding.convolve(depthwise_filters(in[1]), channels);
}

Results grouped(const Call& in) {
  const Sliding sliding(in, 3, 1);
  return sliding.convolve(in[1], sliding.own(0));
}

Results transposed_convolution(const Call& in) {
  const bool has_shape = in[3].rank() == 1;
  const Sliding sliding(in, has_shape ? 4 : 3, 0);
  Sizes sizes;
  if (has_shape) {
    const Sizes shape = in[3].sizes();
    require(shape.size() == 4, "the shape of its output needs four sizes");
    const size_t height = sliding.layout() == Layout::channels_first ? 2 : 1;
    sizes = {shape[height], shape[height + 1]};
  }
  const Value x = sliding.input();
  const Window window =
      transposed_window(sliding.window(spatial_shape(in[1])), x, sliding.padding(), sizes);
  return sliding.finish(convolve_transposed(x, in[1], in[2], window, 1));
}

Results pooled(const Call& in, Value (*function)(const Value&, const Window&)) {
  const Sliding sliding(in, 1, 2);
  const Value x = sliding.input();
  const Window window =
      complete_window(sliding.window({sliding.own(1), sliding.own(0)}), x, sliding.padding());
  for (size_t axis = 0; axis < 2; ++axis) {
    require(
        window.pads_before[axis] < window.size[axis] && window.pads_after[axis] < window.size[axis],
        "its padding must be smaller than its window");
  }
  return sliding.finish(function(x, window));
}

Value window_mean(const Value& x, const Window& window) {
  return average_pool(x, window, Overhang::none, false);
}

Value window_norm(const Value& x, const Window& window) {
  return sqrt(window_mean(square(x), window));
}

Value window_maximum(const Value& x, const Window& window) {
  return pool(x, Reduction::maximum, window);
}

/// The parameter is the size itself, or a factor.
Size resized_size(const Value& parameter, Size before) {
  if (!is_float(parameter.dtype())) return parameter.as_size();
  const int64_t pixels = before;
  const float size = std::floor(static_cast<float>(pixels) * static_cast<float>(parameter.real()));
  require(size >= 1 && size < static_cast<float>(kMaxSize), "its scale is out of range");
  return static_cast<int64_t>(size);
}

Results resized(const Call& in, Interpolation interpolation) {
  enum { kWidth = 1, kHeight, kLayout, kAlignCorners, kHalfPixel };
  require(in[0].rank() == 4, "its input needs rank 4, not {}", in[0].rank());
  require(!in.flag(kAlignCorners) || !in.flag(kHalfPixel),
          "it cannot align both corners and centres");
  const Value x = from_layout(in[0], in.layout(kLayout));
  const Sizes sizes = {resized_size(in[kHeight], x.size(1)), resized_size(in[kWidth], x.size(2))};
  return to_layout(
      resize_spatial(x, sizes, {interpolation, in.flag(kAlignCorners), in.flag(kHalfPixel)}),
      in.layout(kLayout));
}

Results instance_normalization(const Call& in) {
  enum { kScale = 1, kOffset, kEpsilon, kLayout };
  const Value planes = to_channels_first(from_layout(in[0], in.layout(kLayout)));
  const Value normal = to_channels_last(normalize(planes, 2, in.real(kEpsilon)));
  return to_layout(affine(normal, in[kScale], in[kOffset]), in.layout(kLayout));
}

}  // namespace

std::span<const Operation> spatial_operations() {
  static constexpr auto kTable = std::to_array<Operation>({
      {"AVERAGE_POOL_2D", [](const Call& in) { return pooled(in, window_mean); }},
      {"CONV_2D", [](const Call& in) -> Results { return Sliding(in, 3, 0).convolve(in[1], 1); },
       Elements::biased},
      {"DEPTHWISE_CONV_2D", depthwise, Elements::biased},
      {"GROUPED_CONV_2D", grouped, Elements::biased},
      {"INSTANCE_NORMALIZATION", instance_normalization},
      {"L2_POOL_2D", [](const Call& in) { return pooled(in, window_norm); }},
      {"MAX_POOL_2D", [](const Call& in) { return pooled(in, window_maximum); }},
      {"RESIZE_BILINEAR", [](const Call& in) { return resized(in, Interpolation::linear); }},
      {"RESIZE_NEAREST_NEIGHBOR",
       [](const Call& in) { return resized(in, Interpolation::nearest); }},
      {"TRANSPOSE_CONV_2D", transposed_convolution, Elements::biased},
  });
  return kTable;
}

}  // namespace treadle::nnapi
