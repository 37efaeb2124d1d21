// Cutting along all axes at once, as TensorFlow and Arm NN describe it.
#pragma once

#include <cstdint>

#include "ir/graph_builder.h"

namespace treadle::ir {

/// A size of -1 reaches to the end of its axis.
Value slice_by_size(const Value& x, const Integers& starts, Integers sizes);

/// Bit i of each mask speaks of entry i of the lists of starts, ends and steps.
struct SliceMasks {
  std::uint64_t open_start = 0;
  std::uint64_t open_end = 0;
  std::uint64_t ellipsis = 0;
  std::uint64_t new_axis = 0;
  std::uint64_t shrink = 0;
  bool ends_are_lengths = false;
};

Value strided_slice(Value x, const Integers& starts, const Integers& ends, const Integers& steps,
                    const SliceMasks& masks);

/// The two columns of a table [axes, 2], from its elements.
struct Margins {
  Integers before;
  Integers after;

  static Margins of_pairs(const Integers& amounts);
};

}  // namespace treadle::ir
