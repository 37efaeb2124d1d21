// Pooling over the regions that a detector proposes.
#include "import/regions.h"

#include "import/onnx/operators.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

Composite import_roi_align(NodeReader& node) {
  const Sizes bins = {node.integer("output_height", 1), node.integer("output_width", 1)};
  const double scale = node.real("spatial_scale", 1);
  const int64_t samples = node.integer("sampling_ratio", 0);
  const regions::RegionAlignment method{
      .samples_per_bin = {samples, samples},
      .half_pixel = node.opset() >= 16 &&
                    node.choice<bool>("coordinate_transformation_mode",
                                      {{"half_pixel", true}, {"output_half_pixel", false}}),
      .takes_largest = node.choice<bool>("mode", {{"avg", false}, {"max", true}})};
  return [=](const Arguments& in) {
    return regions::align_regions(in[0], {in[1], in[2], bins, {scale, scale}}, method);
  };
}

Composite import_max_roi_pool(NodeReader& node) {
  const Sizes bins = node.integers("pooled_shape");
  const double scale = node.real("spatial_scale", 1);
  return [=](const Arguments& in) {
    return regions::pool_regions(in[0],
                                 {slice(in[1], 1, 1, 5), entry(in[1], 1, 0), bins, {scale, scale}});
  };
}

}  // namespace

OperatorTable region_operators() {
  return {{"MaxRoiPool", import_max_roi_pool}, {"RoiAlign", import_roi_align}};
}

}  // namespace treadle::onnx
