// Operators that reshape, reorder, cut, join and pad.
#include "ir/ops/movement.h"

#include <algorithm>

#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/blocks.h"
#include "ir/ops/fourier.h"
#include "ir/ops/padding.h"
#include "ir/ops/slicing.h"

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
  Integers shape = node.integers(0);
  if (shape == Integers{0}) shape.clear();  // How old converters wrote a scalar's.
  return [=](const Arguments& in) {
    return reshape(in[0], in[1] && in[1].rank() == 1 ? in[1].integers() : shape);
  };
}

Composite import_squeeze(OperatorReader& node) {
  const Integers axes = node.integers(0);
  return [=](const Arguments& in) { return axes.empty() ? squeeze(in[0]) : squeeze(in[0], axes); };
}

Value expand_dims(const Arguments& in) { return unsqueeze(in[0], {in[1].integer()}); }

Value permute(const Arguments& in) {
  Integers permutation = in[1].integers();
  for (int64_t& axis : permutation) axis = normalize_axis(axis, in[0].rank());
  return transpose(in[0], permutation);
}

Value reversed(const Arguments& in) { return reverse_axes(in[0], in[1].integers()); }

Value sliced(const Arguments& in) {
  return slice_by_size(in[0], in[1].integers(), in[2].integers());
}

Composite import_strided_slice(OperatorReader& node) {
  const auto mask = [&](int option) { return static_cast<std::uint64_t>(node.integer(option)); };
  const SliceMasks masks{mask(0), mask(1), mask(2), mask(3), mask(4), node.flag(5)};
  return [=](const Arguments& in) {
    return strided_slice(in[0], in[1].integers(), in[2].integers(), in[3].integers(), masks);
  };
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

Composite padding(Border border) {
  return [=](const Arguments& in) {
    const auto [before, after] = Margins::of_pairs(in[1].integers());
    return pad(in[0], before, after, border, in[2]);
  };
}

Composite import_mirror_pad(OperatorReader& node) {
  return padding(node.flag(0) ? Border::symmetric : Border::reflect);
}

Value space_to_batch_nd(const Arguments& in) {
  const auto [before, after] = Margins::of_pairs(in[2].integers());
  return space_to_batch(in[0], in[1].integers(), before, after);
}

Value batch_to_space_nd(const Arguments& in) {
  const auto [before, after] = Margins::of_pairs(in[2].integers());
  return batch_to_space(in[0], in[1].integers(), before, after);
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
      {"REVERSE_V2", plain(reversed)},
      {"SLICE", also_complex(plain(sliced))},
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
