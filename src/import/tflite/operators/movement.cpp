// Operators that reshape, reorder, cut, join and pad.
#include "ir/ops/movement.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/blocks.h"
#include "ir/ops/fourier.h"
#include "ir/ops/padding.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// Lets an operator that only moves the elements of its first input do so with complex ones too.
OperatorImporter also_complex(const OperatorImporter& import_real) {
  return [=](OperatorReader& node) -> Composite {
    Composite move = import_real(node);
    if (node.node().inputs.empty() || !node.node().inputs[0].is_complex) return move;
    return [=](const Arguments& in) {
      const auto moved = [&](int64_t part) {
        Values inputs = in.all();
        inputs[0] = entry(in[0], -1, part);
        return move(Arguments(in.builder(), inputs)).values[0];
      };
      return join_complex({moved(0), moved(1)});
    };
  };
}

Composite import_concatenation(OperatorReader& node) {
  enum { kAxis, kActivation };
  const int64_t axis = node.integer(kAxis);
  const Activation activation = node.activation(kActivation);
  return [=](const Arguments& in) { return activation(concat(in.all(), axis)); };
}

Composite import_reshape(OperatorReader& node) {
  Integers shape = node.integers(0).value_or(Integers());
  if (shape == Integers{0}) shape.clear();  // How old converters wrote a scalar's.
  return [=](const Arguments& in) {
    return reshape(in[0], in[1] && in[1].rank() == 1 ? in[1].integers() : shape);
  };
}

Composite import_squeeze(OperatorReader& node) {
  const Integers axes = node.integers(0).value_or(Integers());
  return [=](const Arguments& in) { return axes.empty() ? squeeze(in[0]) : squeeze(in[0], axes); };
}

Value expand_dims(const Arguments& in) { return unsqueeze(in[0], {in[1].integer()}); }

Value permute(const Arguments& in) {
  Integers permutation = in[1].integers();
  for (int64_t& axis : permutation) axis = normalize_axis(axis, in[0].rank());
  return transpose(in[0], permutation);
}

Value reverse_axes(const Arguments& in) {
  Value x = in[0];
  for (const int64_t axis : in[1].integers()) x = reverse(x, axis);
  return x;
}

Value slice_by_size(const Arguments& in) {
  Value x = in[0];
  const Integers starts = in[1].integers();
  Integers sizes = in[2].integers();
  require(std::ssize(starts) == x.rank() && sizes.size() == starts.size(),
          "it needs a start and a size for each axis");
  element_count(starts);  // Throws if one is negative or too large.
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (sizes[axis] == -1) sizes[axis] = x.size(axis) - starts[axis];
  }
  return emit(Slice{starts, Integers(starts.size(), 1), sizes}, {x});
}

/// Bit i of each mask speaks of entry i of the lists of starts, ends and steps.
struct SliceMasks {
  std::uint64_t open_start, open_end, ellipsis, new_axis, shrink;
  bool ends_are_lengths;
};

Value strided_slice(const Arguments& in, const SliceMasks& masks) {
  const Integers starts = in[1].integers();
  const Integers ends = in[2].integers();
  const Integers steps = in[3].integers();
  require(ends.size() == starts.size() && steps.size() == starts.size() && starts.size() <= 32,
          "its starts, ends and steps differ in number");
  Value x = in[0];
  int64_t axis = 0;
  for (size_t index = 0; index < starts.size(); ++index) {
    const auto is_in = [&](std::uint64_t mask) { return (mask >> index & 1U) != 0; };
    const int64_t far = steps[index] > 0 ? kLargestSize : -kLargestSize;
    const int64_t start =
        is_in(masks.open_start) ? -far : std::clamp(starts[index], -kLargestSize, kLargestSize);
    if (is_in(masks.ellipsis)) {
      const std::uint64_t later = ((std::uint64_t{1} << starts.size()) - 1) >> (index + 1)
                                                                                   << (index + 1);
      axis = x.rank() - std::popcount(later & ~masks.new_axis);
    } else if (is_in(masks.new_axis)) {
      x = unsqueeze(x, {axis++});
    } else if (is_in(masks.shrink)) {
      x = entry(x, axis, is_in(masks.open_start) ? 0 : start);
    } else {
      const int64_t end = std::clamp(ends[index], -kLargestSize, kLargestSize) +
                          (masks.ends_are_lengths ? starts[index] : 0);
      x = slice(x, axis++, start, is_in(masks.open_end) ? far : end, steps[index]);
    }
  }
  return x;
}

Composite import_strided_slice(OperatorReader& node) {
  const auto mask = [&](int option) { return static_cast<std::uint64_t>(node.integer(option)); };
  const SliceMasks masks{mask(0), mask(1), mask(2), mask(3), mask(4), node.flag(5)};
  return [=](const Arguments& in) { return strided_slice(in, masks); };
}

Composite import_split(OperatorReader& node) {
  node.ignore({0});
  const int64_t count = std::ssize(node.node().outputs);
  return [=](const Arguments& in) { return split_evenly(in[1], in[0].integer(), count); };
}

Composite import_split_v(OperatorReader& node) {
  node.ignore({0});
  return [](const Arguments& in) {
    const int64_t axis = in[2].integer();
    Integers sizes = in[1].integers();
    int64_t rest = in[0].size(axis);
    for (const int64_t size : sizes) rest -= std::clamp<int64_t>(size, 0, rest);
    std::ranges::replace(sizes, -1, rest);
    return split(in[0], axis, sizes);
  };
}

enum { kPackCount, kPackAxis };

Composite import_pack(OperatorReader& node) {
  node.ignore({kPackCount});
  const int64_t axis = node.integer(kPackAxis);
  return [=](const Arguments& in) { return stack(in.all(), axis); };
}

Composite import_unpack(OperatorReader& node) {
  node.ignore({kPackCount});
  const int64_t axis = node.integer(kPackAxis);
  const int64_t count = std::ssize(node.node().outputs);
  return [=](const Arguments& in) {
    Values parts = split_evenly(in[0], axis, count);
    for (Value& part : parts) part = squeeze(part, {axis});
    return parts;
  };
}

/// The two columns of a table [axes, 2].
std::pair<Integers, Integers> before_and_after(const Value& table) {
  const Integers amounts = table.integers();
  std::pair<Integers, Integers> columns;
  for (size_t index = 0; index < amounts.size(); ++index) {
    (index % 2 == 0 ? columns.first : columns.second).push_back(amounts[index]);
  }
  return columns;
}

Composite padding(Border border) {
  return [=](const Arguments& in) {
    const auto [before, after] = before_and_after(in[1]);
    return pad(in[0], before, after, border, in[2]);
  };
}

Composite import_mirror_pad(OperatorReader& node) {
  return padding(node.flag(0) ? Border::symmetric : Border::reflect);
}

Value pad_spatial_axes(Value x, const Value& table, int64_t sign) {
  const auto [before, after] = before_and_after(table);
  require(before.size() == after.size(), "its pads are odd in number");
  element_count(before);  // These throw if one is negative or too large.
  element_count(after);
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    x = pad_axis(x, axis + 1, sign * before[axis], sign * after[axis]);
  }
  return x;
}

Value space_to_batch_nd(const Arguments& in) {
  return space_to_batch(pad_spatial_axes(in[0], in[2], 1), in[1].integers());
}

Value batch_to_space_nd(const Arguments& in) {
  return pad_spatial_axes(batch_to_space(in[0], in[1].integers()), in[2], -1);
}

OperatorImporter rearranging_blocks(Value (*function)(const Value&, int64_t, ChannelOrder)) {
  return [=](OperatorReader& node) -> Composite {
    const int64_t block = node.integer(0);
    return [=](const Arguments& in) { return function(in[0], block, ChannelOrder::block_first); };
  };
}

}  // namespace

OperatorTable movement_operators() {
  return {
      {"BATCH_TO_SPACE_ND", plain(batch_to_space_nd)},
      {"BROADCAST_TO",
       plain([](const Arguments& in) { return broadcast_to(in[0], in[1].integers()); })},
      {"CONCATENATION", import_concatenation},
      {"DEPTH_TO_SPACE", rearranging_blocks(depth_to_space)},
      {"EXPAND_DIMS", also_complex(plain(expand_dims))},
      {"MIRROR_PAD", import_mirror_pad},
      {"PACK", import_pack},
      {"PAD", plain(padding(Border::constant))},
      {"PADV2", plain(padding(Border::constant))},
      {"RESHAPE", also_complex(import_reshape)},
      {"REVERSE_V2", plain(reverse_axes)},
      {"SLICE", also_complex(plain(slice_by_size))},
      {"SPACE_TO_BATCH_ND", plain(space_to_batch_nd)},
      {"SPACE_TO_DEPTH", rearranging_blocks(space_to_depth)},
      {"SPLIT", import_split},
      {"SPLIT_V", import_split_v},
      {"SQUEEZE", also_complex(import_squeeze)},
      {"STRIDED_SLICE", also_complex(import_strided_slice)},
      {"TILE", plain([](const Arguments& in) { return tile(in[0], in[1].integers()); })},
      {"TRANSPOSE", also_complex(plain(permute))},
      {"UNPACK", import_unpack},
  };
}

}  // namespace treadle::tflite
