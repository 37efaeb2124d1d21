// The integers that a loop's body computes from its counters, such as a slice's bounds.
//
// Sums, and products with a fixed factor, are linear in the number of the iteration. So are minima,
// maxima and choices whose operands keep their order. A linear value that is the same in the first
// and the last iteration is the same in all, so two evaluations stand for any number.
#pragma once

#include <map>
#include <optional>

#include "ir/graph_builder.h"

namespace treadle::ir {

/// A value in the first and in the last of a range of iterations. Both are known, and integers are
/// int64, whatever the body has.
struct Ends {
  Value first;
  Value last;

  bool are_equal() const { return first.sizes() == last.sizes(); }
};

class LinearValues {
 public:
  /// `counters` has the placeholders on which the body was expanded.
  explicit LinearValues(std::map<ValueId, std::optional<Ends>> counters)
      : ends_(std::move(counters)) {}

  /// Nothing unless the value is shown to be linear over the range. A boolean is so if it is fixed.
  std::optional<Ends> ends_of(const Value& value, int depth = 0);

  /// Whether it is shown to be the same over the range.
  bool is_fixed(const Value& value) {
    const std::optional<Ends> ends = ends_of(value);
    return ends && ends->are_equal();
  }

 private:
  std::optional<Ends> evaluate(const Value& value, int depth);

  std::map<ValueId, std::optional<Ends>> ends_;
};

}  // namespace treadle::ir
