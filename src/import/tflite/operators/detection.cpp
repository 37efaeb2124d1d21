// From a detector's raw outputs to its detections. Places that are left over hold zeros.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "import/tflite/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"
#include "ir/ops/reduction.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

struct PostProcess {
  int64_t classes;
  int64_t most_detections;
  int64_t classes_per_detection;
  int64_t detections_per_class;
  bool by_class;
  float least_score;
  double most_overlap;
  std::array<double, 4> scales;  ///< Of y, x, height and width.
};

/// A list of detections, the best first. Boxes are indices, and -1 where there is none.
struct Detections {
  Value boxes;
  Value classes;
  Value scores;
};

Value decode_boxes(const Value& encodings, const Value& anchors, const PostProcess& options) {
  const auto column = [](const Value& table, int64_t index) { return entry(table, -1, index); };
  Values corners(4);
  for (int64_t axis = 0; axis < 2; ++axis) {
    const Value size = column(anchors, axis + 2);
    const Value centre =
        column(encodings, axis) / options.scales.at(axis) * size + column(anchors, axis);
    const Value half = exp(column(encodings, axis + 2) / options.scales.at(axis + 2)) * 0.5 * size;
    corners[axis] = centre - half;
    corners[axis + 2] = centre + half;
  }
  return stack(corners, -1);
}

/// `scores` are [lists, boxes]. Gives [lists, at most count].
Value suppress(const Value& boxes, const Value& scores, int64_t count, const PostProcess& options) {
  // A score that equals the threshold counts here, and for Suppress it does not.
  const Value to_beat = scalar_like(scores, std::nextafter(options.least_score, -INFINITY));
  return entry(emit(Suppress{std::min(count, scores.size(1))},
                    {unsqueeze(boxes, {0}), unsqueeze(scores, {0}),
                     scalar_like(scores, options.most_overlap), to_beat}),
               0, 0);
}

/// Each box competes with its best score, and then reports its few best classes.
Detections detect_across_classes(const Value& boxes, const Value& scores,
                                 const PostProcess& options) {
  const Value best = transpose_matrix(reduce(scores, Reduction::maximum, {1}));
  const Value kept = entry(suppress(boxes, best, options.most_detections, options), 0, 0);
  const Values top = top_k(gather(scores, kept, 0), 1,
                           std::min(options.classes_per_detection, options.classes), true);
  return {reshape(broadcast_to(unsqueeze(kept, {1}), top[0].shape()), {top[0].size()}),
          reshape(top[1], {top[0].size()}), reshape(top[0], {top[0].size()})};
}

Detections detect_by_class(const Value& boxes, const Value& scores, const PostProcess& options) {
  const Value by_class = transpose_matrix(scores);
  const Value kept = suppress(boxes, by_class, options.detections_per_class, options);
  const Value kept_scores = select(less(kept, 0), -INFINITY, gather_elements(by_class, kept, 1));
  const Values top = top_k(reshape(kept_scores, {kept.size()}), 0,
                           std::min(options.most_detections, kept.size()), true);
  return {gather(reshape(kept, {kept.size()}), top[1], 0), top[1] / kept.size(1), top[0]};
}

Values post_process(const Arguments& in, const PostProcess& options) {
  require(in[0].size(0) == 1 && in[1].size(-1) >= options.classes,
          "it needs a batch of one, and a score for each class");
  const Value boxes = decode_boxes(entry(in[0], 0, 0), in[2], options);
  const Value scores =
      slice(entry(in[1], 0, 0), 1, -options.classes, kLargestSize);  // No background.
  const Detections found = options.by_class ? detect_by_class(boxes, scores, options)
                                            : detect_across_classes(boxes, scores, options);
  const Value is_real = greater_equal(found.boxes, 0);
  const auto finish = [&](const Value& list) {
    const Value cleared =
        select(along_axis(is_real, 0, list.rank()), cast(list, DataType::float32), 0);
    const int64_t places = options.most_detections * options.classes_per_detection;
    return unsqueeze(pad_axis(cleared, 0, 0, places - list.size(0)), {0});
  };
  const int64_t repeats =
      options.by_class ? 1 : std::min(options.classes_per_detection, options.classes);
  return {finish(gather(boxes, found.boxes, 0)), finish(found.classes), finish(found.scores),
          sum(cast(is_real, DataType::float32), {0}) / repeats};
}

Composite import_post_process(OperatorReader& node) {
  const auto number = [&](const char* key, std::optional<double> fallback = {}) {
    const std::optional<double> value = flex_number(node.custom_options(), key);
    require(value || fallback, "its option '{}' is missing", key);
    return value ? *value : *fallback;
  };
  const auto count = [&](const char* key, std::optional<double> fallback = {}) {
    const double value = number(key, fallback);
    require(value >= 1 && value <= 1e6, "its option '{}' should be from 1 to a million", key);
    return static_cast<int64_t>(value);
  };
  const PostProcess options{
      .classes = count("num_classes"),
      .most_detections = count("max_detections"),
      .classes_per_detection = count("max_classes_per_detection"),
      .detections_per_class = count("detections_per_class", 100),
      .by_class = number("use_regular_nms", 0) != 0,
      .least_score = static_cast<float>(number("nms_score_threshold")),
      .most_overlap = number("nms_iou_threshold"),
      .scales = {number("y_scale"), number("x_scale"), number("h_scale"), number("w_scale")}};
  return [=](const Arguments& in) { return post_process(in, options); };
}

}  // namespace

OperatorTable detection_operators() {
  return {{"TFLite_Detection_PostProcess", import_post_process}};
}

}  // namespace treadle::tflite
