#include "ir/ops/indexing.h"

#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"
#include "ir/ops/reduction.h"

namespace treadle::ir {
namespace {

/// The indices along one axis. Those that are an iota, not data, may be known to be in range.
struct Coordinate {
  Value indices;
  bool is_in_range = false;
};

using Coordinates = std::vector<Coordinate>;

/// The indices, counted from the start. They go through a Gather from an iota, so that one that is
/// out of range fails the run.
Value checked(const Coordinate& coordinate, Size size, DataType dtype) {
  require(is_integer(coordinate.indices.dtype()), "indices must be integers");
  if (coordinate.is_in_range) return cast(coordinate.indices, dtype);
  constexpr int64_t kMaxTableSize = 1 << 20;
  const Value given = cast(coordinate.indices, DataType::int64);
  const auto look_up = [&](Size entries, const Value& indices) {
    return gather(cast(iota(given.builder(), entries), dtype), indices, 0);
  };
  if (size <= kMaxTableSize) return look_up(size, given);
  const Value is_inside = greater_equal(given, -size) & less(given, size);
  return cast(select(less(given, 0), given + size, given), dtype) +
         look_up(1, select(is_inside, 0, given));
}

/// Turns one coordinate for each leading axis of `shape` into a flat list of row numbers.
Value row_numbers(const Coordinates& coordinates, const Sizes& shape) {
  if (coordinates.size() == 1 && coordinates[0].indices.dtype() == DataType::int64) {
    return flatten(coordinates[0].indices);
  }
  const SizeSpan leading = SizeSpan(shape).first(coordinates.size());
  const DataType dtype = element_count(leading) <= INT32_MAX ? DataType::int32 : DataType::int64;
  Value rows;
  for (size_t axis = 0; axis < coordinates.size(); ++axis) {
    const Value term =
        checked(coordinates[axis], shape[axis], dtype) * element_count(leading.subspan(axis + 1));
    rows = rows ? rows + term : term;
  }
  return flatten(rows);
}

Value as_rows(const Value& x, int64_t leading_axes) {
  const SymbolicSplit split = split_at(x.shape(), 0, leading_axes);
  return reshape(x, {split.size, split.inner});
}

/// The coordinate along `axis` of each position of `like`, as an index into x.
Coordinate own_coordinate(const Value& like, int64_t axis, const Value& x) {
  return {along_axis(iota(like.builder(), like.size(axis)), axis, like.rank()),
          like.size(axis) <= x.size(axis)};
}

Value element_rows(const Value& x, const Value& indices, int64_t axis) {
  require(indices.rank() == x.rank(), "the indices must have the rank of the data");
  axis = normalize_axis(axis, x.rank());
  Coordinates coordinates;
  for (int64_t other = 0; other < x.rank(); ++other) {
    coordinates.push_back(other == axis ? Coordinate{indices} : own_coordinate(indices, other, x));
  }
  return row_numbers(coordinates, x.shape());
}

/// For the N-dimensional forms: the rows that are named, and the shape of what they hold.
struct Selection {
  Value rows;
  int64_t leading_axes;
  Sizes shape;
};

Selection select_rows(const Value& x, const Value& indices, int64_t batch_rank) {
  require(batch_rank >= 0 && batch_rank < indices.rank() && indices.size(-1) >= 1 &&
              batch_rank + indices.size(-1) <= x.rank(),
          "the indices do not suit data of rank {}", x.rank());
  Coordinates coordinates;
  for (int64_t axis = 0; axis < batch_rank; ++axis) {
    coordinates.push_back(own_coordinate(entry(indices, -1, 0), axis, x));
  }
  for (int64_t axis = 0; axis < indices.size(-1); ++axis) {
    coordinates.push_back({entry(indices, -1, axis)});
  }
  Selection selection{row_numbers(coordinates, x.shape()), std::ssize(coordinates),
                      coordinates.back().indices.shape()};
  for (int64_t axis = selection.leading_axes; axis < x.rank(); ++axis) {
    selection.shape.push_back(x.size(axis));
  }
  return selection;
}

Value scatter_rows(const Value& x, const Selection& selection, const Value& updates,
                   std::optional<Reduction> reduction) {
  require(updates.shape() == selection.shape, "the updates do not match the indices");
  const Value table = as_rows(x, selection.leading_axes);
  const Value update_rows = reshape(updates, {selection.rows.size(), table.size(1)});
  const Scatter op{.replaces = !reduction, .reduction = reduction.value_or(Reduction::sum)};
  return reshape(emit(op, {table, selection.rows, update_rows}), x.shape());
}

/// Whether a value is, or may become, a symbolic size: all but a constant, and a float from data.
bool may_be_size(const Value& x) {
  return !x.is_constant() && (is_signed_integer(x.dtype()) || x.is_known());
}

/// An empty Value unless the range's bounds are sizes, and all three numbers are small integers.
Value symbolic_range(const Value& start, const Value& end, const Value& step) {
  constexpr int64_t kLargestExactFloat = 1 << 24;
  if (!may_be_size(start) && !may_be_size(end)) return {};
  Sizes numbers;
  for (const Value& x : {start, end, step}) {
    const Value whole = cast(x, DataType::int64);
    if (is_float(x.dtype()) && !(x.is_known() && equal(cast(whole, x.dtype()), x).as_size() == 1)) {
      return {};
    }
    const Size number = numbers.emplace_back(is_float(x.dtype()) ? whole.as_size() : x.as_size());
    if (number < -kLargestExactFloat / 2 || number > kLargestExactFloat / 2) return {};
  }
  const int64_t stride = numbers[2];
  if (stride == 0) return {};
  const Size distance = stride > 0 ? numbers[1] - numbers[0] : numbers[0] - numbers[1];
  const Size count = ceil_divide(std::max<Size>(distance, 0), std::abs(stride));
  return cast(iota(start.builder(), count) * stride + numbers[0], start.dtype());
}

/// end - start. Integers are subtracted first, since a double would round a large one.
double range_extent(const Value& start, const Value& end) {
  int64_t extent = 0;
  const bool is_exact = is_signed_integer(start.dtype()) && is_signed_integer(end.dtype()) &&
                        !__builtin_sub_overflow(end.integer(), start.integer(), &extent);
  return is_exact ? static_cast<double>(extent) : end.real() - start.real();
}

}  // namespace

Value gather(const Value& x, const Value& indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  Sizes shape = x.shape();
  const Sizes index_shape = indices.shape();
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  if (indices.is_known() && indices.size() == 1 && is_integer(indices.dtype())) {
    return reshape(entry(x, axis, indices.as_size()), shape);
  }
  return reshape(emit(Gather{axis}, {x, flatten(indices)}), shape);
}

Value update(const Value& x, const Value& updates, const Value& starts, int64_t axis,
             std::optional<Size> size) {
  return emit(Update{normalize_axis(axis, x.rank()), size.value_or(x.size(axis))},
              {x, updates, flatten(starts)});
}

// The step does not grow: a copy once in so many tokens is little beside reading all for each.
Size capacity_for(const Sizes& state, int64_t axis) {
  constexpr int64_t kMaxSpareEntries = 256;
  constexpr int64_t kMaxSpareElements = 1 << 20;
  const int64_t entry = element_count(hints_of(state)) / state[axis].hint();
  return round_up(state[axis] + 1,
                  std::clamp<int64_t>(kMaxSpareElements / entry, 2, kMaxSpareEntries));
}

Value gather_elements(const Value& x, const Value& indices, int64_t axis) {
  const Value rows = element_rows(x, indices, axis);
  return reshape(gather(as_rows(x, x.rank()), rows, 0), indices.shape());
}

Value gather_nd(const Value& x, const Value& indices, int64_t batch_rank) {
  const Selection selection = select_rows(x, indices, batch_rank);
  return reshape(gather(as_rows(x, selection.leading_axes), selection.rows, 0), selection.shape);
}

Value scatter_elements(const Value& x, const Value& indices, const Value& updates, int64_t axis,
                       std::optional<Reduction> reduction) {
  const Selection selection{element_rows(x, indices, axis), x.rank(), indices.shape()};
  return scatter_rows(x, selection, updates, reduction);
}

Value scatter_nd(const Value& x, const Value& indices, const Value& updates,
                 std::optional<Reduction> reduction) {
  if (indices.size(-1) == 0) {  // With no coordinates, each update is one of the whole of x.
    return entry(scatter_nd(unsqueeze(x, {0}), pad_axis(indices, -1, 1, 0), updates, reduction), 0,
                 0);
  }
  return scatter_rows(x, select_rows(x, indices, 0), updates, reduction);
}

Value nonzero_positions(const Value& x) {
  const Value chosen = flatten(x.dtype() == DataType::boolean ? x : not_equal(x, 0));
  const Value ones = cast(chosen, DataType::int32);
  const Size count = sum(ones, {0}).as_size();

  // Each chosen position goes to its rank among the chosen, and all others to a spare last slot.
  const Value slots = select(chosen, cumulative(ones, Reduction::sum, 0, true, false), count);
  const Value list = full(x.builder(), {DataType::int64, {count + 1}}, 0);
  return slice(scatter_elements(list, slots, iota(x.builder(), x.size()), 0), 0, 0, count);
}

Value nonzero(const Value& x) {
  Value rest = nonzero_positions(x);
  if (x.rank() == 0 || rest.size() == 0)
    return x.builder().empty({DataType::int64, {x.rank(), rest.size()}});
  Values coordinates(x.rank());
  for (int64_t axis = x.rank() - 1; axis > 0; --axis) {
    const Value outer = rest / x.size(axis);
    coordinates[axis] = rest - outer * x.size(axis);
    rest = outer;
  }
  coordinates[0] = rest;
  return stack(coordinates, 0);
}

Value reverse_sequences(const Value& x, const Value& lengths, int64_t time_axis,
                        int64_t batch_axis) {
  time_axis = normalize_axis(time_axis, x.rank());
  batch_axis = normalize_axis(batch_axis, x.rank());
  // The axes after those two move as one row.
  const int64_t rank = std::max(time_axis, batch_axis) + 1;
  Coordinates coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    coordinates.push_back(
        {along_axis(iota(x.builder(), x.size(axis)), axis, rank), axis != time_axis});
  }
  const Value length = along_axis(cast(lengths, DataType::int64), batch_axis, rank);
  Value& step = coordinates[time_axis].indices;
  step = select(less(step, length), length - 1 - step, step);
  return reshape(gather(as_rows(x, rank), row_numbers(coordinates, x.shape()), 0), x.shape());
}

Value one_hot(const Value& indices, Size depth, int64_t axis) {
  const Value chosen = unsqueeze(cast(indices, DataType::int64), {axis});
  return equal(chosen, along_axis(iota(indices.builder(), depth), axis, chosen.rank()));
}

Value range(const Value& start, const Value& end, const Value& step, DataType counted_in) {
  GraphBuilder& builder = start.builder();
  if (const Value symbolic = symbolic_range(start, end, step)) return symbolic;
  const auto rounded = [&](double x) -> double {
    return counted_in == DataType::float32 ? static_cast<float>(x) : x;
  };
  const double count = std::ceil(rounded(rounded(range_extent(start, end)) / step.real()));
  require(count <= kMaxSize, "the range has no end");
  const DataType wide = is_float(start.dtype()) ? DataType::float64 : DataType::int64;
  const auto known = [&](const Value& x) {
    return cast(reshape(builder.constant(builder.contents(x)), {}), wide);
  };
  const Value steps = cast(iota(builder, static_cast<int64_t>(std::max(count, 0.0))), wide);
  return cast(steps * known(step) + known(start), start.dtype());
}

}  // namespace treadle::ir
