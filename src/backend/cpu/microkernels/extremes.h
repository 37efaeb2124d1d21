// ArgMax and ArgMin. Each lane keeps the best that it has met, and its position as a float.
#pragma once

#include <array>

#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <bool kLargest>
struct Leaders {
  Vector values;
  Vector positions;

  static HWY_INLINE hn::Mask<Floats> is_less(Vector a, Vector b) {
    return hn::AndNot(hn::Ge(a, b), hn::Eq(a, a));
  }

  static HWY_INLINE hn::Mask<Floats> beats(Vector x, Vector leader) {
    return kLargest ? is_less(leader, x) : is_less(x, leader);
  }

  /// Of equal ones, the first that it meets stays.
  HWY_INLINE void meet(Vector x, Vector position) {
    const auto wins = beats(x, values);
    values = hn::IfThenElse(wins, x, values);
    positions = hn::IfThenElse(wins, position, positions);
  }
};

/// The last vector of a row overlaps the one before, and a short row takes one element at a time.
template <bool kLargest>
HWY_INLINE int64_t find_in_row(const float* row, int64_t size) {
  if (size < kLanes) {
    Leaders<kLargest> best{splat(row[0]), splat(0)};
    for (int64_t at = 1; at < size; ++at) best.meet(splat(row[at]), splat(static_cast<float>(at)));
    return static_cast<int64_t>(hn::GetLane(best.positions));
  }
  const Vector lanes = hn::Iota(kFloats, 0);
  Leaders<kLargest> best{AllLanes::load(row), lanes};
  for (int64_t next = kLanes; next < size; next += kLanes) {
    const int64_t at = std::min(next, size - kLanes);
    best.meet(AllLanes::load(row + at), hn::Add(lanes, splat(static_cast<float>(at))));
  }
  const auto is_number = hn::Eq(best.values, best.values);
  using Extreme = Reducer<kLargest ? ir::Reduction::maximum : ir::Reduction::minimum>;
  const bool nan_wins =
      kLargest ? !hn::AllTrue(kFloats, is_number) : hn::AllFalse(kFloats, is_number);
  const Vector extreme =
      Extreme::of_lanes(hn::IfThenElse(is_number, best.values, Extreme::identity()));
  const auto leads = nan_wins ? hn::Not(is_number) : hn::Eq(best.values, extreme);
  const Vector places = hn::IfThenElse(leads, best.positions, splat(kInfinity));
  return static_cast<int64_t>(hn::GetLane(hn::MinOfLanes(kFloats, places)));
}

template <bool kLargest>
HWY_FLATTEN void find_extremes_of(const Extremes<float>& shared) {
  const Extremes<float> lines = shared;
  const int64_t size = lines.shape.size;
  const int64_t inner = lines.shape.inner;
  if (inner == 1) {
    for (int64_t line = 0; line < lines.shape.outer; ++line) {
      lines.positions[line] = find_in_row<kLargest>(lines.input + line * size, size);
      lines.values[line] = lines.input[line * size + lines.positions[line]];
    }
    return;
  }
  for_each_vector(lines.count, [&](int64_t first, auto lanes) {
    Leaders<kLargest> best{lanes.load(lines.input + first), splat(0)};
    for (int64_t at = 1; at < size; ++at) {
      best.meet(lanes.load(lines.input + at * inner + first), splat(static_cast<float>(at)));
    }
    lanes.store(best.values, lines.values + first);
    std::array<float, kLanes> positions = {};
    AllLanes::store(best.positions, positions.data());
    for (int64_t lane = 0; lane < std::min(kLanes, lines.count - first); ++lane) {
      lines.positions[first + lane] = static_cast<int64_t>(positions[lane]);
    }
  });
}

inline void find_extremes(const Extremes<float>& lines) {
  lines.largest ? find_extremes_of<true>(lines) : find_extremes_of<false>(lines);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
