// 3x3 convolutions by Winograd's method: 36 products for each 4x4 outputs, in place of 144.
#include <array>

#include "backend/opencl/codegen/gemm/gemm.h"
#include "backend/opencl/codegen/ops/window.h"

namespace treadle::opencl {
namespace {

constexpr int64_t kSide = 6;
constexpr int64_t kPoints = kSide * kSide;
constexpr int64_t kOutputSide = 4;

/// With fewer channels, the transforms cost more than the method saves.
constexpr int64_t kMinChannels = 16;
/// Writing a transformed value and reading it again takes as long as so many reads.
constexpr double kTransformReads = 3;
constexpr int64_t kMaxScratchElements = int64_t{1} << 28;

/// For the points 0, 1, -1, 2, -2 and infinity, which winograd.cl has too.
constexpr std::array<std::array<double, 3>, kSide> kFilterTransform = {{
    {1. / 4, 0, 0},
    {-1. / 6, -1. / 6, -1. / 6},
    {-1. / 6, 1. / 6, -1. / 6},
    {1. / 24, 1. / 12, 1. / 6},
    {1. / 24, -1. / 12, 1. / 6},
    {0, 0, 1},
}};

/// From [filters, 3, 3, channels] to [36, filters, channels].
Tensor transform_filters(const Tensor& filters) {
  const int64_t count = filters.shape()[0];
  const int64_t channels = filters.shape()[3];
  Tensor result(DataType::float32, {kPoints, count, channels});
  for (int64_t point = 0; point < kPoints; ++point) {
    for (int64_t filter = 0; filter < count; ++filter) {
      float* row = &result.values<float>()[(point * count + filter) * channels];
      for (int64_t tap = 0; tap < 9; ++tap) {
        const auto factor = static_cast<float>(kFilterTransform.at(point / kSide).at(tap / 3) *
                                               kFilterTransform.at(point % kSide).at(tap % 3));
        const float* source = &filters.values<float>()[(filter * 9 + tap) * channels];
        for (int64_t channel = 0; channel < channels; ++channel)
          row[channel] += factor * source[channel];
      }
    }
  }
  return result;
}

Size tiles_along(const Gemm& convolution, size_t axis) {
  return ceil_divide(convolution.output[axis], kOutputSide);
}

GemmShape size_of_gemms(const Gemm& convolution) {
  return {kPoints,
          convolution.output[0] * tiles_along(convolution, 1) * tiles_along(convolution, 2),
          convolution.size.columns, convolution.input.shape.back()};
}

Gemm gemms_of(const Task& task, const GemmShape& size, const Location& input) {
  const ir::ConstantPointer filters = task.graph.values[task.input(1).value].constant;
  const ir::TensorType type{DataType::float32, {kPoints, size.columns, size.k_size}};
  const ir::Constant transformed{type, hash_of("winograd", filters->key),
                                 [filters] { return transform_filters(filters->load()); }};
  Gemm gemm{.size = size,
            .input_location = input,
            .constant_weights = Matrices{std::make_shared<ir::Constant>(transformed), size.k_size,
                                         size.columns, true},
            .batch = {{kPoints}, {{size.rows * size.k_size}, {1}, {size.rows * size.columns}}},
            .output_row_stride = size.columns};
  gemm.use_rows(ir::View::dense({size.rows, size.k_size}));
  return gemm;
}

Kernel transform(const Task& task, const Gemm& convolution, const Location& points, bool is_input) {
  const GemmShape size = size_of_gemms(convolution);
  const Size channels = is_input ? size.k_size : size.columns;
  KernelBuilder kernel(task, DataType::float32, 4);
  kernel.define("IS_INPUT", is_input ? 1 : 0);
  kernel.size("CHANNELS", channels);
  kernel.size("TILES_DOWN", tiles_along(convolution, 1));
  kernel.size("TILES_ACROSS", tiles_along(convolution, 2));
  define_window(kernel, convolution.window, convolution.input, convolution.output);
  if (is_input) {
    kernel.buffer("input", convolution.input_location);
    kernel.output("points", points);
  } else {
    kernel.buffer("points", points);
    kernel.store_through_expression();
  }
  return kernel.finish("winograd.cl", is_input ? "winograd 4x4" : "winograd's outputs",
                       size.rows * channels / 4);
}

bool suits(const Task& task, const Gemm& gemm) {
  const ir::Window& window = gemm.window;
  return task.storage.fast_math && task.dtype() == DataType::float32 && gemm.constant_weights &&
         task.graph.shape(task.input(1).value).size() == 4 && gemm.size.batches == 1 &&
         window.size == Integers{3, 3} && window.strides == Integers{1, 1} &&
         window.dilations == Integers{1, 1} && is_vectorizable(gemm.input) &&
         gemm.size.columns % 4 == 0 &&
         std::min(gemm.input.shape.back(), gemm.size.columns) >= kMinChannels;
}

}  // namespace

Candidates winograd_candidates(const Task& task, const Gemm& gemm, int64_t copies) {
  if (!suits(task, gemm)) return {};
  GemmShape size = size_of_gemms(gemm).hints();
  size.batches *= copies;
  const int64_t values = size.batches * size.rows * (size.k_size + size.columns);
  if (values > std::min(kMaxScratchElements, task.traits.max_buffer_bytes / 8)) return {};
  Candidates list =
      plain_tilings({.size = size, .value_bytes = sizeof(float), .may_split = false}, task.traits);
  for (auto& [variant, time] : list) {
    variant.method = Variant::Method::winograd;
    time += 2 * task.traits.times().launch +
            kTransformReads * task.traits.times().global_read *
                static_cast<double>(ceil_divide(values, task.traits.compute_units));
  }
  return list;
}

Kernels generate_winograd(const Task& task, const Gemm& gemm) {
  const GemmShape size = size_of_gemms(gemm);
  const Size inputs = kPoints * size.rows * size.k_size;
  const Location before = scratch(DataType::float32, inputs);
  const Location after = scratch(DataType::float32, kPoints * size.rows * size.columns, inputs);
  return {transform(task, gemm, before, true),
          generate_sums(gemms_of(task, size, before), task, after),
          transform(task, gemm, after, false)};
}

}  // namespace treadle::opencl
