// Squeeze-and-excite: perhaps a mean, two small dense layers, and scaling a picture by them.
#include <algorithm>

#include "backend/opencl/codegen/gemm/matrices.h"
#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {
namespace {

constexpr int64_t kSqueezeExciteWorkItems = 512;
constexpr int64_t kGroupChannels = 32;

/// Each work-group computes the whole first layer again, so that must be small, and so the batch.
constexpr int64_t kMaxWeights = 1 << 17;
constexpr int64_t kMaxImages = 4;
constexpr int64_t kMaxHidden = 256;
/// It reads the whole picture too, if it takes the mean. This much is quicker than a launch.
constexpr size_t kMaxPictureBytes = 300'000;

/// Which of the map's operands is the second layer's result, the same for all pixels; or kNone.
size_t find_scales(const Task& second, const Task& map) {
  const GemmShape size = gemm_of(second).size;
  const Size pixels = map.output().size() / (size.rows * size.columns);
  const SymbolicLoop wanted =
      simplified<Sizes>({{size.rows, pixels, size.columns}, {{size.columns, 0, 1}}});
  for (size_t index = 0; index < map.group.operands.size(); ++index) {
    const auto& [value, view, outer_views] = map.group.operands[index];
    const SymbolicLoop loop = simplified<Sizes>({view.shape, {view.strides}});
    if (value == second.group.outputs[0] && outer_views.empty() && loop.shape == wanted.shape &&
        loop.strides == wanted.strides)
      return index;
  }
  return ir::kNone;
}

bool is_float_layer(const Task& task) {
  return is_gemm(task) && task.dtype() == DataType::float32 &&
         task.output().dtype == DataType::float32 && gemm_of(task).is_dense_layer();
}

}  // namespace

bool is_squeeze_excite(const Task& first, const Task& second, const Task& map) {
  const Traits& traits = map.traits;
  if (map.group.anchor != nullptr || !is_float_layer(first) || !is_float_layer(second))
    return false;
  const GemmShape size = gemm_of(first).size;
  const GemmShape next = gemm_of(second).size;
  return traits.has_fast_local_memory && traits.max_work_items >= kSqueezeExciteWorkItems &&
         size.rows <= kMaxImages && next.rows == size.rows && size.columns <= kMaxHidden &&
         size.k_size * size.columns <= kMaxWeights && next.columns % 4 == 0 &&
         find_scales(second, map) != ir::kNone;
}

bool is_small_mean(const Task& mean, const Task& first) {
  const auto* op = mean.group.anchor_as<ir::Reduce>();
  if (op == nullptr || op->reduction != ir::Reduction::sum || mean.dtype() != DataType::float32)
    return false;
  const SymbolicSplit split = op->axes.split(mean.input_shape(0));
  return split.inner == gemm_of(first).size.k_size && split.inner % 4 == 0 &&
         split.inner / 4 <= kSqueezeExciteWorkItems &&
         (split.size * split.inner).hint() * size_of(mean.locate(mean.input(0)).dtype) <=
             kMaxPictureBytes;
}

Kernels generate_squeeze_excite(const Task* mean, const Task& first, const Task& second,
                                const Task& map) {
  const Gemm squeeze = gemm_of(first);
  const Gemm excite = gemm_of(second);
  const Size images = excite.size.rows;
  const int64_t channels = excite.size.columns;
  const Size pixels = map.output().size() / (images * channels);
  const int64_t blocks = ceil_divide(channels, kGroupChannels);
  const int64_t max_bands =
      ceil_divide(pixels.hint(), kSqueezeExciteWorkItems / (kGroupChannels / 4));
  const int64_t bands =
      std::clamp<int64_t>(map.traits.compute_units / (images.hint() * blocks), 1, max_bands);

  KernelBuilder kernel(map, DataType::float32, 4);
  kernel.define("HIDDEN", squeeze.size.columns);
  kernel.define("GROUP_VECTORS", kGroupChannels / 4);
  kernel.define("K_SIZE", squeeze.size.k_size);
  kernel.size("CHANNELS", channels);
  kernel.size("PIXELS", pixels);
  kernel.size("BLOCKS", blocks);
  kernel.define("TAKES_MEAN", mean != nullptr ? 1 : 0);
  if (mean != nullptr) {
    kernel.size("MEAN_PIXELS", element_count(mean->input_shape(0)) / mean->output().size());
    kernel.input("picture", mean->input(0));
    kernel.expression("AFTER_SUM", mean->group, 4);
  } else {
    kernel.buffer("input", squeeze.input_location);
  }
  kernel.buffer("first", squeeze.constant_weights->packed(false, 4));
  kernel.buffer("second", excite.constant_weights->packed(false, 4));
  kernel.expression("AFTER_FIRST", first.group, 1);
  kernel.expression("AFTER_SECOND", second.group, 4);
  kernel.store_through_expression(find_scales(second, map));
  return {kernel.finish({"squeeze_excite.cl"}, "squeeze-excite", kSqueezeExciteWorkItems,
                        {images * blocks, bands, 1})};
}

}  // namespace treadle::opencl
