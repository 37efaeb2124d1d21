// Operators that reshape, reorder, cut, join and pad.
#include "ir/ops/movement.h"

#include <algorithm>
#include <cstdint>

#include "core/error.h"
#include "core/limits.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/nn/blocks.h"
#include "ir/ops/padding.h"
#include "ir/ops/slicing.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// A part that adds nothing along the axis may have any shape, as a cache does before its first
/// use.
Values without_empty_parts(const Values& parts, int64_t axis) {
  const auto filled = std::ranges::find_if(parts, [](const Value& x) { return x.size() > 0; });
  const auto model = filled == parts.end() ? parts.begin() : filled;
  Values kept;
  for (const Value& part : parts) {
    const bool adds_nothing =
        part.size() == 0 && (part.rank() != model->rank() || part.size(axis) == 0);
    if (&part == &*model || !adds_nothing) kept.push_back(part);
  }
  return kept;
}

Composite import_concat(NodeReader& node) {
  const int64_t axis = node.opset() < 4 ? node.integer("axis", 1) : node.integer("axis");
  return [=](const Arguments& in) { return concat(without_empty_parts(in.all(), axis), axis); };
}

OperatorImporter rearranging_blocks(Value (*function)(const Value&, int64_t, ChannelOrder)) {
  return [=](NodeReader& node) -> Composite {
    const int64_t block = node.integer("blocksize");
    const auto order = node.choice<ChannelOrder>(
        "mode", {{"DCR", ChannelOrder::block_first}, {"CRD", ChannelOrder::channel_first}});
    return [=](const Arguments& in) {
      return to_channels_first(function(to_channels_last(in[0]), block, order));
    };
  };
}

Composite import_dropout(NodeReader& node) {
  node.ignore({"ratio", "seed", "is_test"});  // Only the third input can ask for training.
  const bool mask_is_boolean = node.opset() >= 10;
  return [=](const Arguments& in) {
    if (in[2] && in[2].integer() != 0 && (!in[1] || in[1].real() != 0)) {
      fail(ErrorCode::unsupported, "training mode is not supported");
    }
    const DataType mask = mask_is_boolean ? DataType::boolean : in[0].dtype();
    return Values{in[0], full(in.builder(), {mask, in[0].shape()}, 1)};
  };
}

Value expand_to(const Arguments& in) {
  return broadcast_to(in[0], broadcast_shapes(in[0].shape(), in[1].sizes()));
}

Composite import_flatten(NodeReader& node) {
  const int64_t axis = node.integer("axis", 1);
  return [=](const Arguments& in) {
    const int64_t leading = axis == in[0].rank() ? axis : normalize_axis(axis, in[0].rank());
    const SymbolicSplit split = split_at(in[0].shape(), 0, leading);
    return reshape(in[0], {split.size, split.inner});
  };
}

Composite import_pad(NodeReader& node) {
  const IntegerList pads = node.integers_or_input(node.opset() < 2 ? "paddings" : "pads", 1);
  const double fill = node.real("value", 0);
  const auto border = node.choice<Border>("mode", {{"constant", Border::constant},
                                                   {"reflect", Border::reflect},
                                                   {"edge", Border::edge},
                                                   {"wrap", Border::wrap}});
  return [=](const Arguments& in) {
    const int64_t rank = in[0].rank();
    const Sizes amounts = pads.sizes(in);
    const Integers axes = in[3] ? in[3].integers() : integer_range(0, rank);
    require(amounts.size() == 2 * axes.size(), "{} pads do not suit {} axes", amounts.size(),
            axes.size());
    Sizes before(rank);
    Sizes after(rank);
    for (size_t index = 0; index < axes.size(); ++index) {
      before[normalize_axis(axes[index], rank)] = amounts[index];
      after[normalize_axis(axes[index], rank)] = amounts[index + axes.size()];
    }
    const bool has_fill = in[2] && in[2].size() > 0;
    return pad(in[0], before, after, border,
               has_fill ? in[2] : full(in.builder(), {in[0].dtype(), {}}, fill));
  };
}

Composite import_center_crop_pad(NodeReader& node) {
  const Integers given_axes = node.integers("axes");
  return [=](const Arguments& in) {
    const Integers axes = given_axes.empty() ? integer_range(0, in[0].rank()) : given_axes;
    const Sizes sizes = in[1].sizes();
    require(sizes.size() == axes.size(), "it needs one size for each axis");
    verify_sizes(sizes);
    Value x = in[0];
    for (size_t index = 0; index < axes.size(); ++index) {
      const Size change = sizes[index] - x.size(axes[index]);
      x = pad_axis(x, axes[index], change / 2, change - change / 2);
    }
    return x;
  };
}

Composite import_reshape(NodeReader& node) {
  const IntegerList given = node.integers_or_input("shape", 1);
  const bool zero_copies = !node.flag("allowzero");
  return [=](const Arguments& in) {
    Sizes shape = given.sizes(in);
    for (int64_t axis = 0; zero_copies && axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 0) shape[axis] = in[0].size(axis);
    }
    return reshape(in[0], shape);
  };
}

/// As in ONNX Runtime, the largest int32 or int64 leaves the end of a backward slice open too.
Value with_open_ends(const Value& given, const Integers& steps) {
  if (!given.is_known()) {
    const Value ends = cast(reshape(given, {std::ssize(steps)}), DataType::int64);
    const Value is_backward = less(integer_list(given.builder(), steps), 0);
    const Value is_largest = equal(ends, INT32_MAX) | equal(ends, INT64_MAX);
    return select(is_backward & is_largest, -kMaxSize, ends);
  }
  Sizes ends = given.sizes();
  for (size_t index = 0; index < ends.size() && index < steps.size(); ++index) {
    const int64_t end = ends[index].is_constant() ? ends[index].hint() : 0;
    if (steps[index] < 0 && (end == INT32_MAX || end == INT64_MAX)) ends[index] = -kMaxSize;
  }
  return integer_list(given.builder(), ends);
}

Composite import_slice(NodeReader& node) {
  const IntegerList given_starts = node.integers_or_input("starts", 1);
  const IntegerList given_ends = node.integers_or_input("ends", 2);
  const IntegerList given_axes = node.integers_or_input("axes", 3);
  return [=](const Arguments& in) {
    Value starts = given_starts.value(in);
    Value ends = given_ends.value(in);
    const Integers axes = given_axes.find(in).value_or(integer_range(0, starts.size()));
    const Integers steps = in[4] ? in[4].integers() : Integers(starts.size(), 1);
    // Unlike Python, ONNX starts a backward slice at the first entry if it would start before it.
    if (std::ranges::any_of(steps, [](int64_t step) { return step < 0; })) {
      Sizes lowest;
      for (const int64_t axis : axes) lowest.push_back(-in[0].size(axis));
      starts = maximum(cast(starts, DataType::int64), integer_list(in.builder(), lowest));
      ends = with_open_ends(ends, steps);
    }
    return slice(in[0], axes, starts, ends, steps);
  };
}

Composite import_split(NodeReader& node) {
  const int64_t axis = node.integer("axis", 0);
  const IntegerList given_sizes = node.integers_or_input("split", 1);
  const auto count = static_cast<int64_t>(node.output_count());
  require(count > 0 && node.integer("num_outputs", count) == count, "its outputs are miscounted");
  return [=](const Arguments& in) {
    Sizes sizes = in[1] || given_sizes.attribute ? given_sizes.sizes(in) : Sizes();
    if (sizes.empty()) {
      const Size part = ceil_divide(in[0].size(axis), count);
      for (int64_t index = 0; index < count; ++index) {
        sizes.push_back(std::clamp<Size>(in[0].size(axis) - index * part, 0, part));
      }
    }
    return split(in[0], axis, sizes);
  };
}

Composite import_squeeze(NodeReader& node) {
  const IntegerList given_axes = node.integers_or_input("axes", 1);
  return [=](const Arguments& in) {
    const Integers axes = given_axes.find(in).value_or(Integers());
    return axes.empty() ? squeeze(in[0]) : squeeze(in[0], distinct_axes(axes, in[0].rank()));
  };
}

/// In its first form, it has one count of repeats and then the axis.
Value tiled(const Arguments& in) {
  if (!in[2]) return tile(in[0], in[1].sizes());
  Sizes repeats(in[0].rank(), 1);
  repeats[normalize_axis(in[2].integer(), in[0].rank())] = in[1].integer();
  return tile(in[0], repeats);
}

Composite import_transpose(NodeReader& node) {
  const Integers given = node.integers("perm");
  return [=](const Arguments& in) {
    Integers reversed = integer_range(0, in[0].rank());
    std::ranges::reverse(reversed);
    return transpose(in[0], given.empty() ? reversed : given);
  };
}

Composite import_unsqueeze(NodeReader& node) {
  const IntegerList axes = node.integers_or_input("axes", 1);
  return [=](const Arguments& in) { return unsqueeze(in[0], axes.get(in)); };
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"CenterCropPad", import_center_crop_pad},
      {"Concat", import_concat},
      {"DepthToSpace", rearranging_blocks(depth_to_space)},
      {"Dropout", import_dropout},
      {"Expand", plain(expand_to)},
      {"Flatten", import_flatten},
      // A sequence is two values.
      {"Identity", plain([](const Arguments& in) { return in.all(); })},
      {"Pad", import_pad},
      {"Reshape", import_reshape},
      {"Slice", import_slice},
      {"SpaceToDepth", rearranging_blocks(space_to_depth)},
      {"Split", import_split},
      {"Squeeze", import_squeeze},
      {"Tile", plain(tiled)},
      {"Transpose", import_transpose},
      {"Unsqueeze", import_unsqueeze},
  };
}

}  // namespace treadle::onnx
