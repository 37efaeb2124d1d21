// The primitives: the few operators that backends implement. src/eval defines what each computes.
//
// Their attributes are in a normal form (no negative axes, no defaults, no "same" padding), and
// spatial operators are channels-last. Each lists its attributes for printing and hashing. Those
// that are Sizes may be symbolic.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "core/shape.h"
#include "ir/scalar_op.h"

namespace treadle::ir {

/// The function with which a Reduce, Pool, Cumulative or Scatter combines elements.
enum class Reduction : std::uint8_t { sum, product, minimum, maximum };

/// Neighbouring axes that an operator treats as one.
struct AxisRange {
  int64_t first = 0;
  int64_t count = 1;

  AxisSplit split(IntegerSpan shape) const { return split_at(shape, first, count); }
  SymbolicSplit split(SizeSpan shape) const { return split_at(shape, first, count); }
  auto attributes() const { return std::tie(first, count); }
};

/// A window that slides over the spatial axes, with one entry for each of them in each list.
struct Window {
  Integers size;
  Integers strides;
  Integers dilations;
  Sizes pads_before;
  Sizes pads_after;

  /// The distance from the first tap to just after the last.
  int64_t extent(size_t axis) const { return (size[axis] - 1) * dilations[axis] + 1; }
  auto attributes() const { return std::tie(size, strides, dilations, pads_before, pads_after); }
};

/// (operands...), of one rank, broadcast against each other. `dtype` is the result's.
struct Elementwise {
  static constexpr std::string_view kName = "Elementwise";
  ScalarOp op;
  DataType dtype;
  auto attributes() const { return std::tie(op, dtype); }
};

/// (x): the same elements in the same order.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  Sizes shape;
  auto attributes() const { return std::tie(shape); }
};

/// (x): axis i of the result is axis `permutation[i]` of x.
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  Integers permutation;
  auto attributes() const { return std::tie(permutation); }
};

/// (x): element i of the result is x[starts + i * steps]. Steps may be negative.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  Sizes starts;
  Integers steps;
  Sizes shape;
  auto attributes() const { return std::tie(starts, steps, shape); }
};

/// (x): repeated along its axes of size 1, to a shape of the same rank.
struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  Sizes shape;
  auto attributes() const { return std::tie(shape); }
};

/// (parts...): joined along an axis.
struct Concat {
  static constexpr std::string_view kName = "Concat";
  int64_t axis;
  auto attributes() const { return std::tie(axis); }
};

/// (x, scalar): x with a border of the scalar.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  Sizes before;
  Sizes after;
  auto attributes() const { return std::tie(before, after); }
};

/// (x, indices [n]): the chosen entries along an axis. Indices are int32 or int64; a negative one
/// counts from the end, and one that is out of range fails the run.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  int64_t axis;
  auto attributes() const { return std::tie(axis); }
};

/// (x [rows, columns], indices [n], updates [n, columns]): x, with the updates applied in order to
/// the chosen rows. Indices are as in Gather.
struct Scatter {
  static constexpr std::string_view kName = "Scatter";
  bool replaces;        ///< Whether an update takes the place of the row...
  Reduction reduction;  ///< ...or is combined with it.
  auto attributes() const { return std::tie(replaces, reduction); }
};

/// (x, updates, starts [1 or batch]): x, extended with zeros to `size` along an axis, and then
/// overwritten there by the updates, from a start on. The first axis is the batch. A start is an
/// index as in Gather, among the places at which the updates fit.
///
/// It appends to a key/value cache. If its result is given the memory of x, it writes the updates
/// and nothing else.
struct Update {
  static constexpr std::string_view kName = "Update";
  int64_t axis;
  Size size;
  auto attributes() const { return std::tie(axis, size); }
};

/// (x, int32 indices [n, taps], weights [n, taps]): entry i along the axis is the weighted sum of
/// the entries of x that row i names. The indices must be in range: nothing checks them.
struct Resample {
  static constexpr std::string_view kName = "Resample";
  int64_t axis;
  auto attributes() const { return std::tie(axis); }
};

/// (x [batch, spatial..., channels], weights [filters, window..., channels / groups]), padded with
/// zeros. A bias is a separate Elementwise node, which backends fuse like any other.
///
/// With 8-bit operands, two more inputs are their zero points: a scalar for x, and one for each
/// filter. They are subtracted first, and the result is int32.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  Window window;
  int64_t groups;
  auto attributes() const { return std::tie(window, groups); }
};

/// (a [batch..., m, k], b [batch..., k, n]), of one rank. The batch axes broadcast. 8-bit operands
/// have zero points as in Conv, b's with one for each column.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static std::tuple<> attributes() { return {}; }
};

/// (x [batch, spatial..., channels]): reduced over each window's taps that lie inside x.
struct Pool {
  static constexpr std::string_view kName = "Pool";
  Reduction reduction;
  Window window;
  auto attributes() const { return std::tie(reduction, window); }
};

/// (x): reduced along axes, which keep size 1. A minimum or maximum may pass over NaN.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  Reduction reduction;
  AxisRange axes;
  auto attributes() const { return std::tie(reduction, axes); }
};

/// (x): the running reduction along an axis, each entry included.
struct Cumulative {
  static constexpr std::string_view kName = "Cumulative";
  Reduction reduction;
  int64_t axis;
  auto attributes() const { return std::tie(reduction, axis); }
};

/// (x): exp(x) / sum(exp(x)) along axes, or its logarithm.
struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  AxisRange axes;
  bool logarithm;
  auto attributes() const { return std::tie(axes, logarithm); }
};

/// (x): d / sqrt(mean(d * d) + epsilon) along axes, where d is x - mean(x) if `centered`, else x.
struct Norm {
  static constexpr std::string_view kName = "Norm";
  AxisRange axes;
  double epsilon;
  bool centered;
  auto attributes() const { return std::tie(axes, epsilon, centered); }
};

/// How far before and after its own position a query sees keys. Negative means without limit.
struct Reach {
  int64_t before = -1;
  int64_t after = -1;

  bool is_limited() const { return before >= 0 || after >= 0; }

  /// The first of `count` keys that a query at `position` sees, and the end of those. Even an
  /// empty range lies within them.
  std::pair<int64_t, int64_t> keys(int64_t position, int64_t count) const {
    const int64_t first = before < 0 ? 0 : std::max<int64_t>(std::min(position - before, count), 0);
    return {first, std::max(first, after < 0 ? count : std::min(position + after + 1, count))};
  }
  auto attributes() const { return std::tie(before, after); }
};

/// (queries [batch, heads, m, d], keys [batch, groups, n, d], values [batch, groups, n, e], int32
/// bounds [1 or batch, 2], and perhaps a bias [batch, heads, m, n]) -> [batch, m, heads, e]:
/// softmax(scale * queries . keys + bias) . values.
///
/// Neighbouring heads share a group. The bounds are the position of the first query among the keys,
/// and how many keys there are at most. The bias broadcasts along all but its last axis. Keys and
/// values may be float16 where the rest is float32.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  static constexpr int64_t kMaxHeadSize = 256;
  enum Input : std::uint8_t { kQueries, kKeys, kValues, kBounds, kBias };

  /// Which queries give zeros where their softmax is NaN: none, those that see no key, or all.
  enum class Zeros : std::uint8_t { never, if_blind, if_nan };

  double scale;
  double softcap;  ///< If positive, scores become softcap * tanh(score / softcap) before the bias.
  Reach reach;
  Zeros zeros;

  /// Given the sum of a query's exponentials.
  bool gives_zeros(double total) const {
    return zeros == Zeros::if_nan ? !(total > 0) : zeros == Zeros::if_blind && total == 0;
  }
  auto attributes() const { return std::tie(scale, softcap, reach, zeros); }
};

/// (x) -> (values, int64 indices): the first `count` entries along an axis, once it is sorted.
/// Equal entries keep their order, and NaN counts as larger than any number.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  int64_t axis;
  Size count;
  bool largest;
  auto attributes() const { return std::tie(axis, count, largest); }
};

/// (boxes [batch, n, 4], scores [batch, classes, n], overlap, score), all float32 -> int32 [batch,
/// classes, count]: non-maximum suppression. A box is two opposite corners. From the highest score
/// down, one is kept if it beats `score` and its intersection over union with none kept before
/// exceeds `overlap`. Places that are left over hold -1.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  Size count;
  auto attributes() const { return std::tie(count); }
};

struct Region;

/// (state..., sequences..., invariants...) -> (final state..., collected...): a loop with one step
/// for each entry along the first axis of the sequences, of which there is at least one.
///
/// The body maps (state..., an entry of each sequence..., invariants...) to (next state...,
/// results...). A step's results are collected at the position of its entries. The body holds its
/// own weights, has no Scan in it and no empty input or output, and is the same for any number of
/// steps.
struct Scan {
  static constexpr std::string_view kName = "Scan";
  std::shared_ptr<const Region> body;
  int64_t state_count;
  int64_t sequence_count;
  bool backwards;

  bool is_state(int64_t input) const { return input < state_count; }
  bool is_sequence(int64_t input) const {
    return input >= state_count && input < state_count + sequence_count;
  }
  /// Which entry a step reads and writes.
  int64_t position(int64_t step, int64_t steps) const {
    return backwards ? steps - 1 - step : step;
  }
  auto attributes() const { return std::tie(body, state_count, sequence_count, backwards); }
};

using Primitive = std::variant<Elementwise, Reshape, Transpose, Slice, Broadcast, Concat, Pad,
                               Gather, Scatter, Update, Resample, Conv, MatMul, Pool, Reduce,
                               Cumulative, Softmax, Norm, Attention, TopK, NonMaxSuppression, Scan>;

inline std::string_view name_of(const Primitive& primitive) {
  return std::visit([](const auto& op) { return op.kName; }, primitive);
}

using treadle::name_of;

}  // namespace treadle::ir
