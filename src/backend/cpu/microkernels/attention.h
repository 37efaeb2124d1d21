// Attention's online softmax: for many queries side by side in the lanes, and for a few whose
// products run along the lanes.
#pragma once

#include "backend/cpu/microkernels/gemm.h"
#include "backend/cpu/microkernels/math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Where a maximum starts. Were it -inf, a score of -inf would give NaN and not 0.
inline constexpr float kLowest = std::numeric_limits<float>::lowest();

HWY_INLINE Vector scaled(Vector products, ScoreRule rule) {
  if (HWY_LIKELY(rule.softcap <= 0)) return hn::Mul(products, splat(rule.scale));
  return hn::Mul(tanh(hn::Mul(products, splat(rule.scale / rule.softcap))), splat(rule.softcap));
}

/// Completes the scores of one vector of queries, and gives their maxima.
HWY_INLINE Vector complete_scores(const ScoreTile& tile, int64_t query, Vector maxima) {
  const bool is_masked = tile.least_distance > -tile.queries || tile.greatest_distance < tile.keys;
  const Vector own = hn::Iota(kFloats, static_cast<float>(query));
  const Vector first = hn::Add(own, splat(static_cast<float>(tile.least_distance)));
  const Vector last = hn::Add(own, splat(static_cast<float>(tile.greatest_distance)));
  for (int64_t key = 0, at = query; key < tile.keys; ++key, at += tile.queries) {
    Vector scores = scaled(AllLanes::load(tile.scores + at), tile.rule);
    if (tile.bias != nullptr) scores = hn::Add(scores, AllLanes::load(tile.bias + at));
    if (is_masked) {
      const Vector position = splat(static_cast<float>(key));
      const auto is_hidden = hn::Or(hn::Lt(position, first), hn::Gt(position, last));
      scores = hn::IfThenElse(is_hidden, splat(-kInfinity), scores);
    }
    AllLanes::store(scores, tile.scores + at);
    maxima = Maximum::combine(maxima, scores);
  }
  return maxima;
}

/// Turns the scores of one vector of queries into their weights, and gives the sums of those.
HWY_INLINE Vector weigh_scores(float* scores, const ScoreTile& tile, Vector maxima) {
  constexpr int kChains = 4;
  Vector totals = splat(0);
  const auto weigh = [&](int64_t key) {
    return exp_as_weight(hn::Sub(AllLanes::load(scores + key * tile.queries), maxima));
  };
  const auto keep = [&](int64_t key, Vector weights) {
    AllLanes::store(weights, scores + key * tile.queries);
    totals = hn::Add(totals, weights);
  };
  int64_t key = 0;
  for (; key + kChains <= tile.keys; key += kChains) {
    std::array<Vector, kChains> weights;
    for_each_constant<kChains>([&](auto chain) { weights[chain] = weigh(key + chain); });
    for_each_constant<kChains>([&](auto chain) { keep(key + chain, weights[chain]); });
  }
  for (; key < tile.keys; ++key) keep(key, weigh(key));
  return totals;
}

HWY_FLATTEN TREADLE_INTERLEAVED inline void advance_softmax(const ScoreTile& shared,
                                                            const RunningSoftmax& softmax) {
  const ScoreTile tile = shared;  // No store aliases a local, so it stays in registers.
  for (int64_t query = 0; query < tile.queries; query += kLanes) {
    const Vector before = AllLanes::load(softmax.maxima + query);
    const Vector maxima = complete_scores(tile, query, before);
    const Vector correction = exp(hn::Sub(before, maxima));
    const Vector totals = hn::MulAdd(AllLanes::load(softmax.totals + query), correction,
                                     weigh_scores(tile.scores + query, tile, maxima));
    AllLanes::store(maxima, softmax.maxima + query);
    AllLanes::store(totals, softmax.totals + query);
    for (int64_t row = 0; row < softmax.value_size; ++row) {
      float* sums = softmax.sums + row * tile.queries + query;
      AllLanes::store(hn::Mul(AllLanes::load(sums), correction), sums);
    }
  }
}

template <int kQueries>
using SpanScores = std::array<std::array<float, kMaxSpanKeys>, kQueries>;

/// The values are fetched meanwhile, so that memory is busy with both.
template <int kQueries>
HWY_INLINE void score_span(const KeySpan& span, int64_t value_size, SpanScores<kQueries>& scores) {
  for (int64_t key = 0; key < span.key_count; ++key) {
    const float* row = span.keys.data + key * span.keys.stride;
    for (int64_t at = 0; at < value_size; at += kLineFloats) {
      __builtin_prefetch(span.values.data + key * span.values.stride + at);
    }
    std::array<Vector, kQueries> sums;
    sums.fill(splat(0));
    for_each_vector(span.head_size, [&](int64_t at, auto lanes) {
      const Vector part = lanes.load(row + at);
      TREADLE_UNROLLED
      for (int query = 0; query < kQueries; ++query) {
        const Vector own = lanes.load(span.queries.data + query * span.queries.stride + at);
        sums[query] = hn::MulAdd(own, part, sums[query]);
      }
    });
    TREADLE_UNROLLED
    for (int query = 0; query < kQueries; ++query) {
      scores[query][key] = hn::GetLane(Sum::of_lanes(sums[query]));
    }
  }
}

/// Turns one query's products into exponentials.
HWY_INLINE void start_softmax(const KeySpan& span, int64_t query, float* scores,
                              const RunningSoftmax& softmax) {
  Vector maximum = splat(kLowest);
  for_each_vector(span.key_count, [&](int64_t at, auto lanes) {
    Vector own = scaled(lanes.load(scores + at), span.rule);
    if (span.bias.data != nullptr) {
      own = hn::Add(own, lanes.load(span.bias.data + query * span.bias.stride + at));
    }
    lanes.store(own, scores + at);
    maximum = Maximum::combine(maximum, lanes.keep(own, maximum));
  });
  maximum = Maximum::of_lanes(maximum);
  Vector total = splat(0);
  for_each_vector(span.key_count, [&](int64_t at, auto lanes) {
    const Vector weights = exp(hn::Sub(lanes.load(scores + at), maximum));
    lanes.store(weights, scores + at);
    total = hn::Add(total, lanes.keep(weights, splat(0)));
  });
  softmax.maxima[query] = hn::GetLane(maximum);
  softmax.totals[query] = hn::GetLane(Sum::of_lanes(total));
}

template <int kQueries, int kVectors, typename Lanes>
HWY_INLINE void sum_values(const KeySpan& span, const SpanScores<kQueries>& weights, int64_t column,
                           Lanes lanes, const RunningSoftmax& softmax) {
  Tile<Vector, kQueries, kVectors> sums;
  for_each_constant<kVectors>([&](auto vector) { sums[vector].fill(splat(0)); });
  for (int64_t key = 0; key < span.key_count; ++key) {
    const float* row = span.values.data + key * span.values.stride + column;
    for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED {
      const Vector part = held_in_register(lanes.load(row + vector * kLanes));
      TREADLE_UNROLLED
      for (int query = 0; query < kQueries; ++query) {
        sums[vector][query] = hn::MulAdd(splat(weights[query][key]), part, sums[vector][query]);
      }
    });
  }
  for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED {
    TREADLE_UNROLLED
    for (int query = 0; query < kQueries; ++query) {
      lanes.store(sums[vector][query],
                  softmax.sums + query * softmax.value_size + column + vector * kLanes);
    }
  });
}

template <int kQueries>
HWY_FLATTEN HWY_NOINLINE void attend_together(const KeySpan& span, const RunningSoftmax& softmax) {
  alignas(kCacheLine) SpanScores<kQueries> scores;
  score_span<kQueries>(span, softmax.value_size, scores);
  for (int query = 0; query < kQueries; ++query) {
    start_softmax(span, query, scores[query].data(), softmax);
  }
  constexpr int64_t kWidth = kMaxPanelVectors * kLanes;
  int64_t column = 0;
  for (; column + kWidth <= softmax.value_size; column += kWidth) {
    sum_values<kQueries, kMaxPanelVectors>(span, scores, column, AllLanes{}, softmax);
  }
  for (; column < softmax.value_size; column += kLanes) {
    const FirstLanes lanes(std::min(kLanes, softmax.value_size - column));
    sum_values<kQueries, 1>(span, scores, column, lanes, softmax);
  }
}

/// The heads of a group share each load of a key or a value, four at a time.
inline void attend(const KeySpan& whole, const RunningSoftmax& all) {
  constexpr std::array kKernels = {attend_together<1>, attend_together<2>, attend_together<3>,
                                   attend_together<4>};
  for (int64_t first = 0; first < whole.query_count; first += std::ssize(kKernels)) {
    KeySpan span = whole;
    span.queries.data += first * span.queries.stride;
    if (span.bias.data != nullptr) span.bias.data += first * span.bias.stride;
    const RunningSoftmax softmax{all.maxima + first, all.totals + first,
                                 all.sums + first * all.value_size, all.value_size};
    kKernels[std::min(whole.query_count - first, std::ssize(kKernels)) - 1](span, softmax);
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
