#include "ir/ops/padding.h"

#include <algorithm>

#include "base/error.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// The entries that `positions`, inside an axis of `size` or beyond its ends, repeat.
Value source_positions(const Value& positions, int64_t size, Border border) {
  if (border == Border::edge || size == 1) return clamp(positions, 0, size - 1);
  const auto modulo = [&](int64_t period) { return (positions % period + period) % period; };
  if (border == Border::wrap) return modulo(size);
  const bool repeats_edge = border == Border::symmetric;
  const int64_t period = repeats_edge ? 2 * size : 2 * size - 2;
  const Value phase = modulo(period);
  return minimum(phase, (repeats_edge ? period - 1 : period) - phase);
}

}  // namespace

Value pad(const Value& x, const Integers& before, const Integers& after, Border border,
          const Value& fill) {
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(),
          "the pads do not suit rank {}", x.rank());
  Value result = x;
  Pad op;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto [least, most] = std::minmax(before[axis], after[axis]);
    require(least >= -x.size(axis) && most <= kLargestSize, "a pad is too large");
    op.before.push_back(std::max<int64_t>(before[axis], 0));
    op.after.push_back(std::max<int64_t>(after[axis], 0));
    if (least < 0) {
      result = slice(result, axis, op.before[axis] - before[axis],
                     x.size(axis) + after[axis] - op.after[axis]);
    }
    if (most > 0 && border != Border::constant) {
      const int64_t size = result.size(axis);
      require(size > 0, "an empty axis has no entries to repeat");
      const Value positions = iota(x.builder(), op.before[axis] + size + op.after[axis]);
      result =
          emit(Gather{axis}, {result, source_positions(positions - op.before[axis], size, border)});
    }
  }
  if (border != Border::constant) return result;
  return emit(std::move(op), {result, fill ? reshape(fill, {}) : scalar_like(x, 0)});
}

Value pad_axis(const Value& x, int64_t axis, int64_t before, int64_t after) {
  axis = normalize_axis(axis, x.rank());
  Integers all_before(x.rank());
  Integers all_after(x.rank());
  all_before[axis] = before;
  all_after[axis] = after;
  return pad(x, all_before, all_after);
}

}  // namespace treadle::ir
