// Reductions, softmax, norms and blends along an axis.
//
// Each is written once, over a type that holds either one contiguous line, with its elements in the
// lanes, or several strided lines, with one in each lane.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/cpu/microkernels/inverse_math.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

/// Reduces `term(0)` to `term(count - 1)`. Two accumulators hide latency, and summing in blocks
/// keeps a long sum's rounding error small.
template <typename Reducer, typename Term>
HWY_INLINE Vector fold_terms(int64_t count, const Term& term) {
  constexpr int64_t kBlock = 128;
  Vector total = Reducer::identity();
  for (int64_t index = 0; index < count;) {
    Vector even = Reducer::identity();
    Vector odd = Reducer::identity();
    for (const int64_t end = std::min(count, index + kBlock); index < end; index += 2) {
      even = Reducer::combine(even, term(index));
      if (index + 1 < end) odd = Reducer::combine(odd, term(index + 1));
    }
    total = Reducer::combine(total, Reducer::combine(even, odd));
  }
  return total;
}

/// One line whose elements follow each other.
struct DenseAxisLine {
  int64_t size;

  static HWY_INLINE Vector first(const float* line) { return splat(*line); }
  static HWY_INLINE void store_total(Vector total, float* target) { *target = hn::GetLane(total); }

  template <typename Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for_each_vector(size, visit);
  }

  /// The reduction of `term(offset, lanes)` over the line, in each lane.
  template <typename Reducer, typename Term>
  HWY_INLINE Vector fold(Reducer /*reducer*/, const Term& term) const {
    Vector total = fold_terms<Reducer>(
        size / kLanes, [&](int64_t index) { return term(index * kLanes, AllLanes{}); });
    if (const FirstLanes rest{size % kLanes}; rest.count > 0) {
      total =
          Reducer::combine(total, rest.keep(term(size - rest.count, rest), Reducer::identity()));
    }
    return Reducer::of_lanes(total);
  }
};

/// Lines that lie side by side.
template <typename Lanes>
struct ParallelLines {
  int64_t size;
  int64_t stride;
  Lanes lanes;

  HWY_INLINE Vector first(const float* line) const { return lanes.load(line); }
  HWY_INLINE void store_total(Vector total, float* target) const { lanes.store(total, target); }

  template <typename Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (int64_t index = 0; index < size; ++index) visit(index * stride, lanes);
  }

  template <typename Reducer, typename Term>
  HWY_INLINE Vector fold(Reducer /*reducer*/, const Term& term) const {
    return fold_terms<Reducer>(size, [&](int64_t index) { return term(index * stride, lanes); });
  }
};

/// Calls `visit(line, its input, its output)`. An output line has `output_size` elements.
template <typename Visit>
HWY_INLINE void for_each_line(const AxisLines& lines, int64_t output_size, const Visit& visit) {
  const AxisSplit shape = lines.shape;
  for (int64_t block = 0; block < shape.outer; ++block) {
    const float* input = lines.input + block * shape.size * shape.inner;
    float* output = lines.output + block * output_size * shape.inner;
    if (shape.inner == 1) {
      visit(DenseAxisLine{shape.size}, input, output);
      continue;
    }
    for_each_vector(lines.count, [&]<typename Lanes>(int64_t first, Lanes lanes) {
      visit(ParallelLines<Lanes>{shape.size, shape.inner, lanes}, input + first, output + first);
    });
  }
}

HWY_FLATTEN inline void reduce_lines(const AxisLines& lines, ir::Reduction reduction) {
  visit_reducer(reduction, [&](auto reducer) {
    for_each_line(lines, 1, [&](auto line, const float* input, float* output) {
      const auto element = [&](int64_t at, auto lanes) { return lanes.load(input + at); };
      line.store_total(line.fold(reducer, element), output);
    });
  });
}

/// For at most kBatch vectors of lines. Each phase of a line waits long for the one before, so it
/// is done for them all before the next.
template <int64_t kBatch>
HWY_INLINE void softmax_batch(const AxisLines& lines, bool logarithm) {
  std::array<Vector, kBatch> carried;
  const auto phase = [&](const auto& step) {
    Vector* next = carried.data();
    for_each_line(lines, lines.shape.size, [&](auto line, const float* input, float* output) {
      step(line, input, output, *next++);
    });
  };
  phase([](auto line, const float* input, float* /*output*/, Vector& largest) {
    largest = line.fold(Maximum{}, [&](int64_t at, auto lanes) { return lanes.load(input + at); });
  });
  phase([&](auto line, const float* input, float* output, Vector& largest_then_total) {
    const Vector largest = largest_then_total;
    largest_then_total = line.fold(Sum{}, [&](int64_t at, auto lanes) {
      const Vector shifted = hn::Sub(lanes.load(input + at), largest);
      const Vector power = exp(shifted);
      lanes.store(logarithm ? shifted : power, output + at);
      return power;
    });
  });
  phase([&](auto line, const float* /*input*/, float* output, const Vector& total) {
    const Vector scale = logarithm ? splat(1) : hn::Div(splat(1), total);
    const Vector shift = logarithm ? log(total) : splat(0);
    line.for_each([&](int64_t at, auto lanes) {
      lanes.store(hn::MulSub(lanes.load(output + at), scale, shift), output + at);
    });
  });
}

HWY_FLATTEN inline void softmax_lines(const AxisLines& lines, bool logarithm) {
  constexpr int64_t kBatch = 8;
  const auto [outer, size, inner] = lines.shape;
  const int64_t blocks = inner == 1 ? kBatch : 1;
  for (int64_t block = 0; block < outer; block += blocks) {
    for (int64_t first = 0; first < lines.count; first += kBatch * kLanes) {
      const int64_t offset = block * size * inner + first;
      softmax_batch<kBatch>({lines.input + offset,
                             lines.output + offset,
                             {std::min(blocks, outer - block), size, inner},
                             std::min(kBatch * kLanes, lines.count - first)},
                            logarithm);
    }
  }
}

HWY_FLATTEN inline void normalize_lines(const AxisLines& lines, float epsilon, bool centered) {
  const Vector share = splat(1 / static_cast<float>(lines.shape.size));
  for_each_line(lines, lines.shape.size, [&](auto line, const float* input, float* output) {
    Vector mean = splat(0);
    const auto deviation = [&](int64_t at, auto lanes) {
      return hn::Sub(lanes.load(input + at), mean);
    };
    if (centered) {  // Measured from one of the elements, a mean far from zero keeps its digits.
      mean = line.first(input);
      mean = hn::MulAdd(line.fold(Sum{}, deviation), share, mean);
    }
    const Vector squares = line.fold(Sum{}, [&](int64_t at, auto lanes) {
      const Vector difference = deviation(at, lanes);
      return hn::Mul(difference, difference);
    });
    const Vector scale = hn::Div(splat(1), hn::Sqrt(hn::MulAdd(squares, share, splat(epsilon))));
    line.for_each([&](int64_t at, auto lanes) {
      lanes.store(hn::Mul(deviation(at, lanes), scale), output + at);
    });
  });
}

inline constexpr int64_t kMaxSummedLines = 256;

/// For whole vectors of lines that lie side by side.
HWY_INLINE void sum_strip_so_far(const float* input, float* output, AxisSplit shape,
                                 int64_t count) {
  std::array<double, kMaxSummedLines> totals = {};
  for (int64_t at = 0; at < shape.size * shape.inner; at += shape.inner) {
    for (int64_t line = 0; line < count; line += kWideLanes) {
      const WideVector total =
          hn::Add(hn::LoadU(Doubles(), &totals[line]), load_wide(input + at + line));
      hn::StoreU(total, Doubles(), &totals[line]);
      store_narrowed(total, output + at + line);
    }
  }
}

/// The totals are doubles, as they are often phases or durations.
inline void sum_lines_so_far(const AxisLines& lines) {
  const auto [outer, size, inner] = lines.shape;
  const int64_t wide = lines.count - lines.count % kWideLanes;
  for (int64_t start = 0; start < outer * size * inner; start += size * inner) {
    for (int64_t line = 0; line < wide; line += kMaxSummedLines) {
      sum_strip_so_far(lines.input + start + line, lines.output + start + line, lines.shape,
                       std::min(kMaxSummedLines, wide - line));
    }
    for (int64_t line = wide; line < lines.count; ++line) {
      double total = 0;
      for (int64_t at = start + line; at < start + size * inner; at += inner) {
        lines.output[at] = static_cast<float>(total += lines.input[at]);
      }
    }
  }
}

/// Zero taps stand for any number.
template <int64_t kTaps>
HWY_INLINE void blend_with(const Blend blend) {
  const int64_t taps = kTaps > 0 ? kTaps : blend.taps;
  for (int64_t row = 0; row < blend.rows; ++row) {
    const std::int32_t* indices = blend.indices + row * taps;
    const float* weights = blend.weights + row * taps;
    for_each_vector(blend.length, [&](int64_t at, auto lanes) {
      Vector sum = splat(0);
#pragma GCC unroll 4
      for (int64_t tap = 0; tap < taps; ++tap) {
        const Vector x = lanes.load(blend.input + indices[tap] * blend.length + at);
        sum = hn::MulAdd(splat(weights[tap]), x, sum);
      }
      lanes.store(sum, blend.output + row * blend.length + at);
    });
  }
}

/// Along the last axis, where each entry is one number. Its sums are those of a vector's lane.
template <int64_t kTaps>
HWY_INLINE void blend_numbers(const Blend blend) {
  const hn::CappedTag<float, 1> one;
  const int64_t taps = kTaps > 0 ? kTaps : blend.taps;
  for (int64_t row = 0; row < blend.rows; ++row) {
    auto sum = hn::Zero(one);
#pragma GCC unroll 2
    for (int64_t tap = row * taps; tap < (row + 1) * taps; ++tap) {
      sum = hn::MulAdd(hn::LoadU(one, blend.weights + tap),
                       hn::LoadU(one, blend.input + blend.indices[tap]), sum);
    }
    hn::StoreU(sum, one, blend.output + row);
  }
}

HWY_FLATTEN inline void blend_entries(const Blend& blend) {
  if (blend.length == 1) return blend.taps == 2 ? blend_numbers<2>(blend) : blend_numbers<0>(blend);
  if (blend.taps == 4) return blend_with<4>(blend);
  blend.taps == 2 ? blend_with<2>(blend) : blend_with<0>(blend);
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
