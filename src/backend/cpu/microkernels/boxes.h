// The overlap of one box with many, for non-maximum suppression.
#pragma once

#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// It rounds as eval/non_max_suppression.cpp does, so both keep the same boxes.
template <typename Lanes>
HWY_INLINE bool is_hidden_by(const Lanes& lanes, const Box& box, const BoxList& list, int64_t at,
                             float overlap) {
  const auto common = [&](float low, const float* lows, float high, const float* highs) HWY_ATTR {
    return hn::Sub(hn::Min(splat(high), lanes.load(highs + at)),
                   hn::Max(splat(low), lanes.load(lows + at)));
  };
  const Vector height = common(box.top, list.top, box.bottom, list.bottom);
  const Vector width = common(box.left, list.left, box.right, list.right);
  const Vector intersection = hn::Mul(height, width);
  const Vector both = hn::Add(splat(box.area), lanes.load(list.area + at));
  const Vector share = hn::IfThenZeroElse(hn::Or(hn::Le(height, splat(0)), hn::Le(width, splat(0))),
                                          hn::Div(intersection, hn::Sub(both, intersection)));
  return !hn::AllFalse(kFloats, hn::Gt(lanes.keep(share, splat(overlap)), splat(overlap)));
}

inline bool is_hidden(const Box& box, const BoxList& list, int64_t count, float overlap) {
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    if (is_hidden_by(AllLanes(), box, list, at, overlap)) return true;
  }
  return at < count && is_hidden_by(FirstLanes(count - at), box, list, at, overlap);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
