// The operations of two-stage detectors and SSD. A box is left, top, right, bottom.
#include "ir/ops/nn/detection.h"

#include <array>
#include <cmath>

#include "core/error.h"
#include "import/builder/layout.h"
#include "import/nnapi/operations.h"
#include "import/regions.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/padding.h"
#include "ir/ops/reduction.h"
#include "ir/ops/scan.h"

namespace treadle::nnapi {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)
using building::from_layout;
using building::to_layout;

Value near_corner(const Value& boxes) { return slice(boxes, -1, 0, 2); }
Value far_corner(const Value& boxes) { return slice(boxes, -1, 2, 4); }
Value extent_of(const Value& boxes) { return far_corner(boxes) - near_corner(boxes); }
Value area_of(const Value& extent) { return entry(extent, -1, 0) * entry(extent, -1, 1); }

/// The float32 next to a threshold, which turns "at least" into "more than", or back.
float next_to(double threshold, float direction) {
  return std::nextafter(static_cast<float>(threshold), direction);
}

/// Shifts and scales boxes, and clips them to images of a width and a height.
Value moved_boxes(const Value& boxes, const Value& deltas, const Value& bounds) {
  const Value extent = extent_of(boxes);
  const Value centre = near_corner(boxes) + extent * 0.5 + near_corner(deltas) * extent;
  const Value half = exp(far_corner(deltas)) * extent * 0.5;
  return concat({clamp(centre - half, 0, bounds), clamp(centre + half, 0, bounds)}, -1);
}

Results transform_boxes(const Call& in) {
  enum { kBoxes, kDeltas, kImages, kImageSizes };
  const Value deltas = reshape(in[kDeltas], {in[kDeltas].size(0), in[kDeltas].size(1) / 4, 4});
  const Value bounds = gather(reverse(in[kImageSizes], 1), in[kImages], 0);
  return reshape(moved_boxes(unsqueeze(in[kBoxes], {1}), deltas, unsqueeze(bounds, {1})),
                 in[kDeltas].shape());
}

Results propose_regions(const Call& in) {
  enum {
    kScores,
    kDeltas,
    kAnchors,
    kImageSizes,
    kRowStride,
    kColumnStride,
    kMostBefore,
    kMostAfter,
    kOverlap,
    kLeastSize,
    kLayout
  };
  const Value grid = from_layout(in[kScores], in.layout(kLayout));
  const Size batch = grid.size(0);
  const auto shifts = [&](int64_t axis, size_t stride) {
    const Value steps = cast(iota(in.builder(), grid.size(axis)), DataType::float32);
    return broadcast_to(along_axis(steps * in[stride], axis - 1, 3),
                        {grid.size(1), grid.size(2), 1});
  };
  const Value right = shifts(2, kColumnStride);
  const Value down = shifts(1, kRowStride);
  const Value anchors = reshape(stack({right, down, right, down}, -1) + in[kAnchors], {-1, 4});
  const Value deltas = reshape(from_layout(in[kDeltas], in.layout(kLayout)), {batch, -1, 4});
  const Value bounds = unsqueeze(reverse(in[kImageSizes], 1), {1});

  const auto at_most = [&](size_t limit, Size count) {
    return in.integer(limit) > 0 ? symbolic_min(in.integer(limit), count) : count;
  };
  const Values best =
      top_k(reshape(grid, {batch, -1}), 1, at_most(kMostBefore, anchors.size(0)), true);
  const Value boxes = gather_nd(moved_boxes(anchors, deltas, bounds), unsqueeze(best[1], {-1}), 1);
  const Value extent = extent_of(boxes);
  const Value fits =
      greater(extent, in[kLeastSize]) & less(near_corner(boxes) + extent * 0.5, bounds);
  const Value scores = select(entry(fits, -1, 0) & entry(fits, -1, 1), best[0], -INFINITY);

  const Size places = at_most(kMostAfter, scores.size(1));
  const Value kept =
      flatten(emit(NonMaxSuppression{places}, {boxes, unsqueeze(scores, {1}),
                                               scalar_like(scores, next_to(in.real(kOverlap), 0)),
                                               scalar_like(scores, -INFINITY)}));
  const Value found = nonzero_positions(greater_equal(kept, 0));
  const Value images = found / places;
  const Value where = stack({images, cast(gather(kept, found, 0), images.dtype())}, -1);
  return Values{gather_nd(scores, where), gather_nd(boxes, where), images};
}

/// Non-maximum suppression in which a box lowers the scores of those that it overlaps.
struct SoftSuppression {
  enum Input : std::uint8_t {
    kScores,
    kBoxes,
    kImages,
    kLeastAtFirst,
    kLimit,
    kKernel,
    kOverlap,
    kSigma,
    kLeastLater
  };

  const Call& in;
  Value boxes;  ///< [classes, regions, 4]

  Value decay(const Value& overlap) const {
    enum { kHard, kSloped, kGaussian };
    const int64_t kernel = in.integer(kKernel);
    require(kernel >= kHard && kernel <= kGaussian, "there is no kernel {}", kernel);
    if (kernel == kGaussian) return exp(-square(overlap) / in[kSigma]);
    return select(less(overlap, in[kOverlap]), 1,
                  kernel == kSloped ? 1 - overlap : scalar_like(overlap, 0));
  }

  /// Each class keeps its best open box. The state is the scores, and which are open and kept.
  Values step(const Values& state) const {
    const Value best = arg_extreme(select(state[1], state[0], -INFINITY), 1, true);
    const Value is_chosen = state[1] & equal(iota(in.builder(), boxes.size(1)), best);
    const Value chosen = gather_nd(boxes, unsqueeze(best, {-1}), 1);
    const Value shared = area_of(maximum(minimum(far_corner(boxes), far_corner(chosen)) -
                                             maximum(near_corner(boxes), near_corner(chosen)),
                                         0));
    const Value overlap =
        shared / (area_of(extent_of(boxes)) + area_of(extent_of(chosen)) - shared);
    const Value is_open = state[1] ^ is_chosen;
    const Value is_rival = is_open & equal(in[kImages], gather(in[kImages], best, 0));
    const Value scores = select(is_rival, state[0] * decay(overlap), state[0]);
    return {scores, is_open ^ (is_rival & less(scores, in[kLeastLater])), state[2] | is_chosen};
  }
};

/// The entries of `list` by their keys. Those with equal keys keep their order.
Value sorted_by(const Value& list, const Value& keys, bool descending) {
  if (list.size() == 0) return list;
  return gather(list, top_k(gather(keys, list, 0), 0, list.size(), descending)[1], 0);
}

/// The first `limit` entries of `list` for each of the keys, by which it is sorted.
Value first_of_each(const Value& list, const Value& keys, int64_t limit) {
  if (limit < 0 || list.size() <= limit) return list;
  const Value own = gather(keys, list, 0);
  const Value earlier = pad(slice(own, 0, 0, own.size() - limit), {limit}, {0}, Border::constant,
                            scalar_like(own, -1));
  return gather(list, nonzero_positions(not_equal(own, earlier)), 0);
}

/// Gives scores, boxes, classes and images, sorted by image, class and score.
Results suppress_boxes(const Call& in) {
  using enum SoftSuppression::Input;
  const Size count = in[kScores].size(0);
  const Size classes = in[kScores].size(1);
  if (count == 0)
    return Values{flatten(in[kScores]), reshape(in[kBoxes], {0, 4}), in[kImages], in[kImages]};
  const SoftSuppression suppression{in, move_axis(reshape(in[kBoxes], {count, classes, 4}), 1, 0)};
  const Value first = transpose_matrix(in[kScores]);
  const Value labels = along_axis(iota(in.builder(), classes), 0, 2);  // 0 is the background.
  const Value is_open = greater(first, in[kLeastAtFirst]) & greater(labels, 0);
  const Value steps = reduce(sum(cast(is_open, DataType::int32), {1}), Reduction::maximum, {0});
  const Values last =
      scan([&](const Values& state, const Values&) { return suppression.step(state); },
           {first, is_open, full(in.builder(), is_open.type(), 0)},
           {iota(in.builder(), maximum(steps, 1).as_size())});

  const auto listed = [&](const Value& x) {
    return flatten(broadcast_to(cast(x, DataType::int32), first.shape()));
  };
  const Value scores = flatten(last[0]);
  const Value images = listed(in[kImages]);
  Value kept = sorted_by(sorted_by(nonzero_positions(last[2]), scores, true), images, false);
  kept = first_of_each(kept, images, in.integer(kLimit));
  kept = sorted_by(kept, images * classes + listed(labels), false);
  Values results = {scores, reshape(suppression.boxes, {-1, 4}), listed(labels), images};
  for (Value& result : results) result = gather(result, kept, 0);
  return results;
}

Results post_process_batch(const Call& in) {
  enum {
    kScores,
    kDeltas,
    kAnchors,
    kScales,
    kByClass = 7,
    kMost,
    kClassesEach,
    kMostInClass,
    kLeastScore,
    kOverlap,
    kCountsBackground
  };
  const bool by_class = in.flag(kByClass);
  const PostProcess options{.classes = in[kScores].size(-1) - 1,
                            .max_detections = in.integer(kMost),
                            .classes_per_detection = by_class ? 1 : in.integer(kClassesEach),
                            .detections_per_class = by_class ? in.integer(kMostInClass) : 1,
                            .by_class = by_class,
                            .least_score = next_to(in.real(kLeastScore), INFINITY),
                            .max_overlap = next_to(in.real(kOverlap), 0),
                            .scales = {in.real(kScales), in.real(kScales + 1), in.real(kScales + 2),
                                       in.real(kScales + 3)}};
  std::array<Values, 4> lists;
  unroll(in.builder(), in[kScores].size(0), [&](int64_t image) {
    const Values found =
        post_process(slice(in[kDeltas], 0, image, image + 1),
                     slice(in[kScores], 0, image, image + 1), in[kAnchors], options);
    for (size_t index = 0; index < lists.size(); ++index) lists.at(index).push_back(found[index]);
  });
  Value labels = concat(lists[1], 0);
  const Value counts =
      concat(lists[3], 0) * std::min(options.classes_per_detection, options.classes);
  if (in.flag(kCountsBackground)) {
    const Value places = cast(iota(in.builder(), labels.size(1)), counts.dtype());
    labels = select(less(places, unsqueeze(counts, {1})), labels + 1, labels);
  }
  return Values{concat(lists[2], 0), concat(lists[0], 0), labels, counts};
}

/// `alignment` is null for the maximum of whole pixels.
Value pool_over_regions(const Call& in, Layout layout, const regions::RegionAlignment* alignment) {
  enum { kCorners = 1, kImages, kRows, kColumns, kRowStride, kColumnStride };
  const Value x = from_layout(in[0], layout);
  const Sizes bins = {in.integer(kRows), in.integer(kColumns)};
  require(x.rank() == 4 && bins[0] > 0 && bins[1] > 0 && in.real(kRowStride) > 0 &&
              in.real(kColumnStride) > 0,
          "it needs pictures, and sizes and strides that are positive");
  if (in[kCorners].size(0) == 0) {
    return to_layout(in.builder().empty({x.dtype(), {0, bins[0], bins[1], x.size(3)}}), layout);
  }
  const regions::Regions all{
      in[kCorners], in[kImages], bins, {1 / in.real(kRowStride), 1 / in.real(kColumnStride)}};
  const Value planes = to_channels_first(x);
  const Value result =
      alignment != nullptr ? align_regions(planes, all, *alignment) : pool_regions(planes, all);
  return to_layout(to_channels_last(result), layout);
}

Results align_to_regions(const Call& in) {
  enum { kRowSamples = 7, kColumnSamples, kLayout };
  const regions::RegionAlignment alignment{
      .samples_per_bin = {in.integer(kRowSamples), in.integer(kColumnSamples)},
      .repeats_edge = true};
  return pool_over_regions(in, in.layout(kLayout), &alignment);
}

/// The top of the quadratic through 3 by 3 samples, which are the last axis: how far it lies right
/// of the middle one and below it, and its height.
Values refined_peak(const Value& samples, double tolerance) {
  constexpr double kFarthest = 1.5;
  const auto at = [&](int64_t row, int64_t column) { return entry(samples, -1, 3 * row + column); };
  const Value middle = at(1, 1);
  const Value slope_x = (at(1, 2) - at(1, 0)) * 0.5;
  const Value slope_y = (at(2, 1) - at(0, 1)) * 0.5;
  const Value xx = at(1, 0) - 2 * middle + at(1, 2);
  const Value yy = at(0, 1) - 2 * middle + at(2, 1);
  const Value xy = (at(2, 2) - at(2, 0) - at(0, 2) + at(0, 0)) * 0.25;
  const Value determinant = xx * yy - square(xy);
  const Value is_flat = less(abs(determinant), (xx * yy + 1) * tolerance);
  Value x = select(is_flat, 0, (xy * slope_y - yy * slope_x) / determinant);
  Value y = select(is_flat, 0, (xy * slope_x - xx * slope_y) / determinant);
  const Value shrink = kFarthest / maximum(maximum(abs(x), abs(y)), kFarthest);
  x = x * shrink;
  y = y * shrink;
  return {x, y, middle + x * (slope_x + xx * x * 0.5 + xy * y) + y * (slope_y + yy * y * 0.5)};
}

Results locate_keypoints(const Call& in) {
  const Value maps = to_channels_first(from_layout(in[0], in.layout(2)));
  const int64_t side = maps.size(-1);
  require(maps.rank() == 4 && maps.size(2) == side && side >= 2, "its heatmaps must be squares");
  const Sizes lists = {maps.size(0), maps.size(1), -1};
  const Value peak = arg_extreme(reshape(maps, lists), 2, true);
  const Value row = peak / side;
  const Value column = peak % side;
  const Value nine = iota(in.builder(), 9);
  const Value framed = pad(maps, {0, 0, 1, 1}, {0, 0, 1, 1}, Border::reflect);
  const Value around = (row + nine / 3) * (side + 2) + column + nine % 3;
  const double tolerance = in.inputs[0].dtype == DataType::float16 ? 1e-3 : 1e-5;
  const Values top = refined_peak(gather_elements(reshape(framed, lists), around, 2), tolerance);
  const Value pixel =
      cast(concat({column, row}, -1), DataType::float32) + stack({top[0], top[1]}, -1);
  const Value boxes = unsqueeze(in[1], {1});
  return Values{top[2], (pixel + 0.5) / side * extent_of(boxes) + near_corner(boxes)};
}

}  // namespace

std::span<const Operation> detection_operations() {
  static constexpr auto kTable = std::to_array<Operation>({
      {"AXIS_ALIGNED_BBOX_TRANSFORM", transform_boxes},
      {"BOX_WITH_NMS_LIMIT", suppress_boxes},
      {"DETECTION_POSTPROCESSING", post_process_batch},
      {"GENERATE_PROPOSALS", propose_regions},
      {"HEATMAP_MAX_KEYPOINT", locate_keypoints},
      {"ROI_ALIGN", align_to_regions},
      {"ROI_POOLING",
       [](const Call& in) -> Results { return pool_over_regions(in, in.layout(7), nullptr); }},
  });
  return kTable;
}

}  // namespace treadle::nnapi
