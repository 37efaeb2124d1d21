#include "backend/opencl/codegen/gemm/gemm.h"

#include <algorithm>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/gemm/narrow.h"
#include "backend/opencl/codegen/gemm/writer.h"
#include "backend/opencl/codegen/ops/window.h"
#include "backend/opencl/codegen/source.h"

namespace treadle::opencl {
namespace {

using Method = Variant::Method;
using Arithmetic = Variant::Arithmetic;

constexpr int64_t kMaxFusedTaps = 25;

/// A few rows wait for their weights, which are then best read as they are stored.
bool suits_tensor_cores(const Gemm& gemm, const Task& task) {
  if (!task.traits.has_tensor_cores) return false;
  if (backend::is_integer_gemm(*task.group.anchor)) return gemm.constant_weights.has_value();
  return task.dtype() == DataType::float32 &&
         (gemm.size.rows.hint() > kFewRows || is_rhs_in_chunks(gemm, task));
}

/// Float32 keeps its precision unless `fast_math` allows otherwise.
Candidates tensor_core_tilings(const Gemm& gemm, const Task& task, GemmCost cost) {
  const DataType operand = tensor_core_operand(gemm, task);
  const bool is_split = operand == DataType::float32 && !task.storage.fast_math;
  if (is_split && task.is_directly_sensitive()) return {};
  cost.value_bytes = static_cast<int64_t>(size_of(operand));
  cost.is_lhs_gathered = !is_lhs_in_chunks(gemm, task);
  cost.has_taps = element_count(gemm.window.size) > element_count(gemm.window.strides);
  cost.is_rhs_gathered = !is_rhs_in_chunks(gemm, task);
  return tensor_tilings(cost, task.traits, is_split ? Arithmetic::split : Arithmetic::plain);
}

/// Whether the weights can be an image. That is known to gain only on GPUs that share the host's
/// memory. Siblings in one launch would have to choose among images, which OpenCL C forbids.
bool suits_images(const Gemm& gemm, const Task& task, int64_t copies) {
  if (!task.traits.shares_host_memory || !gemm.constant_weights || copies > 1) return false;
  const Matrices& weights = *gemm.constant_weights;
  const DataType dtype = weights.constant->type.dtype;
  return (dtype == DataType::float32 || dtype == DataType::float16) &&
         std::max(weights.count() * weights.k_size, ceil_divide(weights.columns, 4)) <=
             task.traits.max_image_side;
}

/// Besides the plain one.
std::optional<Arithmetic> narrow_arithmetic(const Gemm& gemm, const Task& task) {
  const Traits& traits = task.traits;
  if (!gemm.constant_weights || traits.has_tensor_cores) return std::nullopt;
  if (backend::is_integer_gemm(*task.group.anchor)) {
    if (traits.dot_product != DotProduct::none) return Arithmetic::dot_products;
    if (traits.architecture->integer_slowness > 1) return Arithmetic::floats;
  }
  const bool are_halves = gemm.input_location.dtype == DataType::float16 &&
                          gemm.constant_weights->constant->type.dtype == DataType::float16;
  if (are_halves && traits.has_half_arithmetic &&
      task.storage.half_gemms.contains(task.group.anchor)) {
    return Arithmetic::half;
  }
  return std::nullopt;
}

Candidates tilings_for(const Gemm& gemm, const Task& task, int64_t copies, int64_t lhs_reads) {
  GemmCost cost{gemm.size.hints(), std::max<int64_t>(size_of(task.result_dtype()), 4), lhs_reads};
  cost.size.batches *= copies;
  cost.is_lhs_gathered = !gemm.is_lhs_in_vectors();
  cost.has_zero_points = backend::is_integer_gemm(*task.group.anchor);
  cost.has_word_operands = size_of(task.result_dtype()) == 4;
  Candidates list = plain_tilings(cost, task.traits);
  if (const auto arithmetic = narrow_arithmetic(gemm, task); arithmetic && lhs_reads == 1) {
    cost.has_zero_points = cost.has_zero_points && !is_symmetric(task);
    std::ranges::copy(plain_tilings(cost, task.traits, *arithmetic), std::back_inserter(list));
  }
  for (auto [variant, time] : suits_images(gemm, task, copies) ? list : Candidates()) {
    variant.method = Method::images;
    list.push_back({variant, time * task.traits.architecture->image_slowness});
  }
  if (suits_tensor_cores(gemm, task)) {
    std::ranges::copy(tensor_core_tilings(gemm, task, cost), std::back_inserter(list));
  }
  return list;
}

/// A fingerprint leaves out the sizes that are arguments.
bool are_twins(const Kernel& one, const Kernel& other) {
  return fingerprint(one) == fingerprint(other) &&
         std::ranges::equal(one.sizes, other.sizes, is_known_equal, &SizeParameter::value,
                            &SizeParameter::value);
}

Kernels generate_gemm(const Task& task) {
  const Gemm gemm = gemm_of(task);
  if (task.variant.method == Method::winograd) return generate_winograd(task, gemm);
  GemmWriter writer(gemm, task);
  writer.read_lhs();
  return writer.finish();
}

}  // namespace

bool is_gemm(const Task& task) {
  return task.group.anchor != nullptr &&
         backend::is_one_of<ir::Conv, ir::MatMul>(*task.group.anchor) && !is_depthwise(task) &&
         !is_narrow_rows(task);
}

// The kernels that are compared here are plain ones, whose text does not say what fits a chunk, nor
// what another arithmetic would need.
bool are_alike(const Task& one, const Task& other) {
  const Gemm first = gemm_of(one);
  const Gemm second = gemm_of(other);
  return first.constant_weights && second.constant_weights &&
         one.is_directly_sensitive() == other.is_directly_sensitive() &&
         narrow_arithmetic(first, one) == narrow_arithmetic(second, other) &&
         tensor_core_operand(first, one) == tensor_core_operand(second, other) &&
         is_lhs_in_chunks(first, one) == is_lhs_in_chunks(second, other) &&
         are_twins(generate_sums(first, one, scratch(one.result_dtype(), 1)),
                   generate_sums(second, other, scratch(other.result_dtype(), 1)));
}

bool is_separable(const Task& depthwise, const Task& pointwise) {
  return is_depthwise(depthwise) && depthwise.dtype() == DataType::float32 &&
         depthwise.output().dtype == DataType::float32 &&
         is_vectorizable(depthwise.input(0).view) &&
         element_count(depthwise.group.window()->size) <= kMaxFusedTaps && is_gemm(pointwise) &&
         gemm_of(pointwise).is_dense_layer() &&
         pointwise.input_shape(0).back() == depthwise.output().shape.back();
}

Candidates gemm_candidates(const Task& task, int64_t copies) {
  const Gemm gemm = gemm_of(task);
  Candidates list = tilings_for(gemm, task, copies, 1);
  std::ranges::copy(winograd_candidates(task, gemm, copies), std::back_inserter(list));
  return ranked(std::move(list));
}

Candidates separable_candidates(const Task& depthwise, const Task& pointwise) {
  const Gemm gemm = gemm_of(pointwise);
  Candidates list = tilings_for(gemm, pointwise, 1, 1);
  const int strip = channelwise_candidates(depthwise)[0].variant.strip;
  for (Candidate& apart : list) {
    apart.variant.strip = strip;
    apart.nanoseconds += pointwise.traits.times().launch;
  }
  // Without local memory, each work-item would compute all of its rows' depthwise results itself.
  const int64_t taps = element_count(depthwise.group.window()->size);
  for (Candidate fused : tilings_for(gemm, pointwise, 1, taps)) {
    fused.variant.is_fused = 1;
    if (fused.variant.arithmetic == Arithmetic::half) continue;  // separable_lhs.cl gives floats.
    if (fused.variant.tiling.staged_k > 0) list.push_back(fused);
  }
  return ranked(std::move(list));
}

Kernels generate_separable(const Task& depthwise, const Task& pointwise) {
  if (pointwise.variant.is_fused == 0) {
    return generate_apart(pointwise, std::array{&depthwise.group, &pointwise.group});
  }
  const Gemm gemm = gemm_of(pointwise);
  GemmWriter writer(gemm, pointwise);
  writer.compute_lhs(depthwise);
  return writer.finish();
}

Kernel dense_row_part(const Task& task, const Task* norm) {
  const Gemm gemm = gemm_of(task);
  return GemmWriter(gemm, task).finish_row(norm);
}

Kernel generate_sums(const Gemm& gemm, const Task& task, const Location& result) {
  GemmWriter writer(gemm, task);
  writer.read_lhs();
  return writer.finish_into(result);
}

Kernels generate(const ir::Conv& op, const Task& task) {
  return is_depthwise(task) ? generate_depthwise(op, task) : generate_gemm(task);
}

Kernels generate(const ir::MatMul& /*op*/, const Task& task) {
  if (!is_narrow_rows(task)) return generate_gemm(task);
  return {bundle({{narrow_row_part(task, nullptr)}}, "row_bundle.cl")};
}

}  // namespace treadle::opencl
