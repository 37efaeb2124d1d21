// Operators of detection and of spatial transformers.
#include <cmath>

#include "core/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/sampling.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

Composite import_grid_sample(NodeReader& node) {
  const SamplingMethod method{
      .interpolation = node.choice<Interpolation>("mode", {{"linear", Interpolation::linear},
                                                           {"bilinear", Interpolation::linear},
                                                           {"nearest", Interpolation::nearest},
                                                           {"cubic", Interpolation::cubic},
                                                           {"bicubic", Interpolation::cubic}}),
      .outside = node.choice<Outside>("padding_mode", {{"zeros", Outside::zeros},
                                                       {"border", Outside::border},
                                                       {"reflection", Outside::reflection}}),
      .align_corners = node.flag("align_corners")};
  return [=](const Arguments& in) {
    return to_channels_first(sample_grid(to_channels_last(in[0]), in[1], method));
  };
}

Composite import_affine_grid(NodeReader& node) {
  const bool align_corners = node.flag("align_corners");
  return [=](const Arguments& in) {
    const Sizes shape = in[1].sizes();
    require(shape.size() > 2, "its size must have a batch, channels and a spatial axis");
    return affine_grid(in[0], {shape.begin() + 2, shape.end()}, align_corners);
  };
}

Value corners_from_centres(const Value& boxes) {
  const Values parts = split_evenly(boxes, -1, 2);
  return concat({parts[0] - parts[1] * 0.5, parts[0] + parts[1] * 0.5}, -1);
}

Composite import_non_max_suppression(NodeReader& node) {
  const bool has_centres = node.flag("center_point_box");
  return [=](const Arguments& in) {
    const Value scores = in[1];
    const Size most =
        symbolic_min(std::max<int64_t>(in[2] ? in[2].integer() : 0, 0), scores.size(-1));
    const auto threshold = [&](const Value& given, double fallback) {
      return given ? reshape(given, {}) : scalar_like(scores, fallback);
    };
    const Value kept = scores.builder().keep_through_break(
        emit(NonMaxSuppression{most}, {has_centres ? corners_from_centres(in[0]) : in[0], scores,
                                       threshold(in[3], 0), threshold(in[4], -INFINITY)}));
    // Each row of the result is a batch entry, a class and a box.
    const Value places = transpose_matrix(nonzero(greater_equal(kept, 0)));
    const Value boxes = cast(gather_nd(kept, places), DataType::int64);
    return concat({slice(places, 1, 0, 2), unsqueeze(boxes, {1})}, 1);
  };
}

}  // namespace

OperatorTable vision_operators() {
  return {{"AffineGrid", import_affine_grid},
          {"GridSample", import_grid_sample},
          {"NonMaxSuppression", import_non_max_suppression},
          {"com.microsoft.GridSample", import_grid_sample}};
}

}  // namespace treadle::onnx
