#include "ir/ops/unique.h"

#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"

namespace treadle::ir {
namespace {

Value ascending_order(const Value& list) { return top_k(list, 0, list.size(), false)[1]; }

/// The list that has `values[i]` at `positions[i]`.
Value placed(const Value& values, const Value& positions) {
  return scatter_elements(values, positions, values, 0);
}

}  // namespace

Unique unique(const Value& x, int64_t axis, bool sorted) {
  GraphBuilder& builder = x.builder();
  const auto [outer, count, inner] = split_at(x.shape(), normalize_axis(axis, x.rank()));
  const Value rows = reshape(move_axis(x, axis, 0), {count, outer * inner});

  // Sorting is stable, so the first column decides last, and equal rows keep their order.
  Value order = iota(builder, count);
  if (count == 0) return {x, order, order, order};
  unroll(builder, rows.size(1), [&](int64_t from_end) {
    order = gather(order, ascending_order(gather(entry(rows, 1, -1 - from_end), order, 0)), 0);
  });
  order = builder.keep_through_break(order);
  const Value ordered = gather(rows, order, 0);
  const Value differs =
      cast(not_equal(slice(ordered, 0, 1, count), slice(ordered, 0, 0, -1)), DataType::int64);
  const Value is_new =
      concat({integer_list(builder, {1}), minimum(reshape(sum(differs, {1}), {count - 1}), 1)}, 0);
  const Value starts = nonzero_positions(is_new);

  Value firsts = gather(order, starts, 0);
  Value groups = placed(cumulative(is_new, Reduction::sum, 0, false, false) - 1, order);
  Value counts = concat({slice(starts, 0, 1, count), integer_list(builder, {count})}, 0) - starts;
  if (!sorted) {
    const Value by_position = ascending_order(firsts);
    groups = gather(placed(iota(builder, firsts.size()), by_position), groups, 0);
    firsts = gather(firsts, by_position, 0);
    counts = gather(counts, by_position, 0);
  }
  return {gather(x, firsts, axis), firsts, groups, counts};
}

}  // namespace treadle::ir
