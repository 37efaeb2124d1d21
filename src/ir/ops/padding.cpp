#include "ir/ops/padding.h"

#include <algorithm>

#include "core/error.h"
#include "core/limits.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// The entries that `positions`, inside an axis of `size` or beyond its ends, repeat.
Value source_positions(const Value& positions, Size size, Border border) {
  if (border == Border::edge || size == 1) return clamp(positions, 0, size - 1);
  const auto modulo = [&](Size period) { return (positions % period + period) % period; };
  if (border == Border::wrap) return modulo(size);
  const bool repeats_edge = border == Border::symmetric;
  const Size period = repeats_edge ? 2 * size : 2 * size - 2;
  const Value phase = modulo(period);
  return minimum(phase, (repeats_edge ? period - 1 : period) - phase);
}

/// For borders that are no longer than what they mirror.
Value mirrored(const Value& x, int64_t axis, Size before, Size after, int64_t skipped) {
  const Size end = x.size(axis) - skipped;
  return concat({reverse(slice(x, axis, skipped, skipped + before), axis), x,
                 reverse(slice(x, axis, end - after, end), axis)},
                axis);
}

Value repeat_border(Value x, const Pad& amounts, Border border) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Size size = x.size(axis);
    const Size padded = amounts.before[axis] + size + amounts.after[axis];
    if (padded == size) continue;
    require(size > 0, "an empty axis has no entries to repeat");
    const int64_t skipped = border == Border::symmetric ? 0 : 1;
    if (border != Border::edge && border != Border::wrap &&
        std::max(amounts.before[axis], amounts.after[axis]) + skipped <= size) {
      x = mirrored(x, axis, amounts.before[axis], amounts.after[axis], skipped);
      continue;
    }
    const Value positions = iota(x.builder(), padded) - amounts.before[axis];
    x = emit(Gather{axis}, {x, source_positions(positions, size, border)});
  }
  return x;
}

}  // namespace

Value pad(const Value& x, const Sizes& before, const Sizes& after, Border border,
          const Value& fill) {
  require(std::ssize(before) == x.rank() && std::ssize(after) == x.rank(),
          "the pads do not suit rank {}", x.rank());
  Pad op;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto is_sane = [](Size amount) { return amount >= -kMaxSize && amount <= kMaxSize; };
    require(is_sane(before[axis]) && is_sane(after[axis]) &&
                x.size(axis) + before[axis] + after[axis] >= 0,
            "the pads of axis {} are too large", axis);
    op.before.push_back(std::max<Size>(before[axis], 0));
    op.after.push_back(std::max<Size>(after[axis], 0));
  }
  const auto cut = [&](Value value) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Size end = value.size(axis) + after[axis] - op.after[axis];
      value = slice(value, axis, op.before[axis] - before[axis], std::max<Size>(end, 0));
    }
    return value;
  };
  // A cut may reach into a constant border at the other end. Other borders repeat what it leaves.
  if (border != Border::constant) return repeat_border(cut(x), op, border);
  return cut(emit(op, {x, fill ? reshape(fill, {}) : scalar_like(x, 0)}));
}

Value pad_axis(const Value& x, int64_t axis, Size before, Size after) {
  axis = normalize_axis(axis, x.rank());
  Sizes all_before(x.rank());
  Sizes all_after(x.rank());
  all_before[axis] = before;
  all_after[axis] = after;
  return pad(x, all_before, all_after);
}

Value spread_out(const Value& x, int64_t axis, int64_t distance, const Value& fill) {
  require(distance >= 1, "a dilation must be positive");
  axis = normalize_axis(axis, x.rank());
  Integers after(x.rank() + 1);
  after[axis + 1] = distance - 1;
  const Value spaced =
      pad(unsqueeze(x, {axis + 1}), Integers(x.rank() + 1), after, Border::constant, fill);
  Sizes shape = x.shape();
  shape[axis] *= distance;
  return slice(reshape(spaced, shape), axis, 0, std::max<Size>(shape[axis] - distance + 1, 0));
}

}  // namespace treadle::ir
