// Operations that reshape, reorder, cut, join, pad and look up.
#include "ir/ops/movement.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "import/builder/layout.h"
#include "import/nnapi/operations.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/nn/blocks.h"
#include "ir/ops/padding.h"
#include "ir/ops/reduction.h"
#include "ir/ops/slicing.h"

namespace treadle::nnapi {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)
using building::from_layout;
using building::to_layout;

Results joined(const Call& in) {
  return concat({in.all().begin(), in.all().end() - 1}, in.integer(in.size() - 1));
}

Results packed(const Call& in) {
  return stack({in.all().begin() + 1, in.all().end()}, in.integer(0));
}

Results squeezed(const Call& in) {
  return in[1] ? squeeze(in[0], distinct_axes(in[1].integers(), in[0].rank())) : squeeze(in[0]);
}

Results transposed(const Call& in) {
  Integers axes = integer_range(0, in[0].rank());
  std::ranges::reverse(axes);
  return transpose(in[0], in[1] ? in[1].integers() : axes);
}

/// Unlike TensorFlow, NNAPI heeds the end along an axis that it removes: one entry must be left.
Results sliced_with_strides(const Call& in) {
  const auto mask = [&](size_t index) { return static_cast<std::uint64_t>(in.integer(index)); };
  const Integers steps = in[3].integers();
  Integers removed;
  std::uint64_t shrinks = mask(6);
  for (int64_t axis = 0; axis < std::ssize(steps); ++axis, shrinks >>= 1U) {
    if ((shrinks & 1U) == 0) continue;
    require(steps[axis] > 0, "an axis that is removed needs a positive stride");
    removed.push_back(axis);
  }
  const SliceMasks masks{.open_start = mask(4), .open_end = mask(5)};
  return squeeze(strided_slice(in[0], in[1], in[2], steps, masks), removed);
}

Value bordered(const Call& in, Border border, const Value& fill) {
  const auto [before, after] = Margins::of_pairs(in[1].sizes());
  const auto is_negative = [](Size amount) { return amount < 0; };
  require(std::ranges::none_of(before, is_negative) && std::ranges::none_of(after, is_negative),
          "its padding is negative");
  return pad(in[0], before, after, border, fill);
}

/// The constant is given as an element is stored.
Results padded(const Call& in) {
  return bordered(in, Border::constant, in.inputs[0].decode(in[2]));
}

Results mirrored(const Call& in) {
  require(in.integer(2) == 0 || in.integer(2) == 1, "there is no mode {}", in.integer(2));
  return bordered(in, in.flag(2) ? Border::symmetric : Border::reflect, {});
}

template <auto kFunction>
Results blocks_in_depth(const Call& in) {
  const Value x = from_layout(in[0], in.layout(2));
  return to_layout(kFunction(x, in.integer(1), ChannelOrder::block_first), in.layout(2));
}

Results blocks_to_batch(const Call& in) {
  const auto [before, after] = Margins::of_pairs(in[2].sizes());
  const Value x = from_layout(in[0], in.layout(3));
  return to_layout(space_to_batch(x, in[1].integers(), before, after), in.layout(3));
}

Results blocks_from_batch(const Call& in) {
  const Value x = from_layout(in[0], in.layout(2));
  return to_layout(batch_to_space(x, in[1].integers(), {0, 0}, {0, 0}), in.layout(2));
}

/// The inputs are what to look for, the keys and their rows. Gives rows, and which were found.
Results looked_up_by_key(const Call& in) {
  require(in[1].size() == in[2].size(0), "it needs a row for each key");
  const Value matches = cast(equal(unsqueeze(in[0], {1}), in[1]), DataType::int32);
  const Value hits = flatten(reduce(matches, Reduction::maximum, {1}));
  const Value rows = gather(in[2], flatten(arg_extreme(matches, 1, true)), 0);
  return Values{select(along_axis(greater(hits, 0), 0, rows.rank()), rows, 0), hits};
}

}  // namespace

std::span<const Operation> movement_operations() {
  using enum Elements;
  static constexpr auto kTable = std::to_array<Operation>({
      {"BATCH_TO_SPACE_ND", blocks_from_batch, moved},
      {"CHANNEL_SHUFFLE",
       [](const Call& in) -> Results {
         return building::shuffle_channels(in[0], in.integer(1), in.integer(2));
       },
       moved},
      {"CONCATENATION", joined, moved},
      {"DEPTH_TO_SPACE", blocks_in_depth<depth_to_space>, moved},
      {"EMBEDDING_LOOKUP", [](const Call& in) -> Results { return gather(in[1], in[0], 0); },
       moved},
      {"EXPAND_DIMS", [](const Call& in) -> Results { return unsqueeze(in[0], {in.integer(1)}); },
       moved},
      {"FILL", [](const Call& in) -> Results { return broadcast_to(in[1], in[0].sizes()); },
       stored},
      {"GATHER", [](const Call& in) -> Results { return gather(in[0], in[2], in.integer(1)); },
       moved},
      {"HASHTABLE_LOOKUP", looked_up_by_key, stored},
      {"MIRROR_PAD", mirrored, moved},
      {"PACK", packed, moved},
      {"PAD", padded},
      {"PAD_V2", padded},
      {"RANK", [](const Call& in) -> Results { return integer_scalar(in.builder(), in[0].rank()); },
       stored},
      {"RESHAPE", [](const Call& in) -> Results { return reshape(in[0], in[1].sizes()); }, moved},
      {"REVERSE", [](const Call& in) -> Results { return reverse_axes(in[0], in[1].integers()); },
       moved},
      {"SLICE",
       [](const Call& in) -> Results { return slice_by_size(in[0], in[1], in[2].sizes()); }, moved},
      {"SPACE_TO_BATCH_ND", blocks_to_batch},
      {"SPACE_TO_DEPTH", blocks_in_depth<space_to_depth>, moved},
      {"SPLIT",
       [](const Call& in) -> Results {
         require(in.integer(2) == std::ssize(in.outputs), "it needs an output for each part");
         return split_evenly(in[0], in.integer(1), in.integer(2));
       },
       moved},
      {"SQUEEZE", squeezed, moved},
      {"STRIDED_SLICE", sliced_with_strides, moved},
      {"TILE", [](const Call& in) -> Results { return tile(in[0], in[1].sizes()); }, moved},
      {"TRANSPOSE", transposed, moved},
  });
  return kTable;
}

}  // namespace treadle::nnapi
