#include "ir/ops/reduction.h"

#include <algorithm>

#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::ir {

Value reduce(const Value& x, Reduction reduction, const Integers& axes) {
  Integers remaining = normalize_axes(axes, x.rank());
  Value result = x;
  while (!remaining.empty()) {
    AxisRange range{remaining.back(), 0};
    while (!remaining.empty() && remaining.back() >= range.first - 1) {
      range = {remaining.back(), range.count + 1};
      remaining.pop_back();
    }
    result = emit(Reduce{reduction, range}, {result});
  }
  return result;
}

Value mean(const Value& x, const Integers& axes) {
  const Size count = element_count(permuted(x.shape(), normalize_axes(axes, x.rank())));
  // The sum of halves or of narrow integers could overflow where their mean does not.
  const bool is_narrow_integer = is_integer(x.dtype()) && size_of(x.dtype()) < sizeof(int64_t);
  const Value wide = is_narrow_integer ? cast(x, DataType::int64) : widened(x);
  return cast(sum(wide, axes) / count, x.dtype());
}

Value cumulative(const Value& x, Reduction reduction, int64_t axis, bool exclusive,
                 bool backwards) {
  axis = normalize_axis(axis, x.rank());
  Value ordered = backwards ? reverse(x, axis) : x;
  if (exclusive && x.size(axis) > 0) {
    const Value identity = reduce(slice(ordered, axis, 0, 0), reduction, {axis});
    ordered = concat({identity, slice(ordered, axis, 0, -1)}, axis);
  }
  const Value result = emit(Cumulative{reduction, axis}, {ordered});
  return backwards ? reverse(result, axis) : result;
}

Value softmax(const Value& x, int64_t axis, bool logarithm) {
  return emit(Softmax{{normalize_axis(axis, x.rank())}, logarithm}, {x});
}

Value normalize(const Value& x, int64_t first_axis, double epsilon, bool centered) {
  first_axis = normalize_axis(first_axis, x.rank());
  return emit(Norm{{first_axis, x.rank() - first_axis}, epsilon, centered}, {x});
}

Values normal_statistics(const Value& x, int64_t first_axis, double epsilon, bool centered) {
  const Value wide = cast(x, DataType::float32);
  const Integers axes = integer_range(normalize_axis(first_axis, x.rank()), x.rank());
  const Value average = mean(wide, axes);
  const Value centre = centered ? average : full(x.builder(), average.type(), 0);
  return {centre, rsqrt(mean(square(wide - centre), axes) + epsilon)};
}

Value to_unit_length(const Value& x, int64_t axis, double least_squares) {
  // As a half, a small bound would be zero.
  const Value wide = widened(x);
  return cast(wide / sqrt(maximum(sum(square(wide), {axis}), least_squares)), x.dtype());
}

Value affine(const Value& x, const Value& scale, const Value& bias) {
  const Value scaled = scale ? x * scale : x;
  return bias ? scaled + bias : scaled;
}

Values top_k(const Value& x, int64_t axis, Size count, bool largest) {
  return x.builder().add(TopK{normalize_axis(axis, x.rank()), count, largest}, {x});
}

Value arg_extreme(const Value& x, int64_t axis, bool largest, bool last) {
  if (last) return (x.size(axis) - 1) - arg_extreme(reverse(x, axis), axis, largest);
  return top_k(x, axis, 1, largest)[1];
}

std::optional<AxisRange> as_range(const Integers& axes, const Sizes& shape) {
  for (int64_t axis = axes.front(); axis < axes.back(); ++axis) {
    if (shape[axis] != 1 && !std::ranges::binary_search(axes, axis)) return std::nullopt;
  }
  return AxisRange{axes.front(), axes.back() - axes.front() + 1};
}

}  // namespace treadle::ir
