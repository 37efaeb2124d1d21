#include "backend/opencl/codegen/gemm/row_products.h"

#include <algorithm>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/gemm/gemm.h"
#include "backend/opencl/codegen/gemm/narrow.h"
#include "backend/opencl/codegen/ops/axis_ops.h"

namespace treadle::opencl {
namespace {

using backend::Group;

std::span<const Group* const> without_norm(std::span<const Group* const> groups) {
  return groups.subspan(groups[0]->anchor_as<ir::Norm>() != nullptr ? 1 : 0);
}

bool reads_result(const Group& reader, const Group& writer) {
  return std::ranges::count(reader.operands, writer.outputs[0], &backend::Access::value) > 0;
}

}  // namespace

bool is_row_product(const Task& task) {
  return task.group.anchor_as<ir::MatMul>() != nullptr && task.dtype() == DataType::float32 &&
         is_known_equal(task.output().size(), task.output().shape.back()) &&
         (is_narrow_rows(task) || gemm_of(task).is_dense_layer());
}

bool is_norm_of_one_row(const Task& task) {
  const auto* op = task.group.anchor_as<ir::Norm>();
  if (op == nullptr || task.dtype() != DataType::float32) return false;
  const Size length = op->axes.split(task.input_shape(0)).size;
  return is_known_equal(length, task.output().size()) && vector_width(length) == 4;
}

bool have_one_grid(const Task& one, const Task& other) {
  const ir::NarrowMatrix* first = quantized_weights(one);
  const ir::NarrowMatrix* second = quantized_weights(other);
  if (one.output().shape != other.output().shape) return false;
  if (first == nullptr || second == nullptr) return first == second;
  return first->format == second->format && first->block_size == second->block_size;
}

std::vector<std::string_view> define_row_lhs(KernelBuilder& kernel, const Task& product,
                                             const Task* norm, int64_t work_items) {
  const Size length = product.input_shape(0).back();
  kernel.define("HAS_NORM", norm != nullptr ? 1 : 0);
  kernel.define("INPUT_WIDTH", vector_width(length));
  kernel.input("input", (norm != nullptr ? *norm : product).input(0), vector_width(length));
  if (norm == nullptr) return {"row_lhs.cl"};

  define_reduction_groups(kernel, {1, length, 1}, work_items);
  define_norm(kernel, *norm);
  kernel.expression("AFTER_NORM", norm->group, 4);
  return {"reduction_groups.cl", "row_lhs.cl"};
}

Candidates row_products_candidates(const Task& task, std::span<const Group* const> groups) {
  const std::span products = without_norm(groups);
  const Task first = task.with(*products[0]);
  Candidates apart =
      is_narrow_rows(first) ? Candidates{{}} : gemm_candidates(first, std::ssize(products));
  // Only these suit all products, whatever their weights.
  std::erase_if(apart, [](const Candidate& candidate) {
    return candidate.variant != Variant{.tiling = candidate.variant.tiling};
  });
  Candidates list;
  for (Candidate joined : apart) {
    joined.variant.is_fused = 1;
    const Tiling& tiling = joined.variant.tiling;
    if (tiling.tile_rows == 1 && tiling.split_k == 1) list.push_back(joined);
  }
  apart[0].nanoseconds += task.traits.times().launch * static_cast<double>(groups.size() - 1);
  list.push_back(apart[0]);
  return ranked(std::move(list));
}

Kernels generate_row_products(const Task& task, std::span<const Group* const> groups) {
  if (task.variant.is_fused == 0) return generate_apart(task, groups);
  const std::span products = without_norm(groups);
  const Task first = task.with(*groups[0]);
  const Task* norm = products.size() < groups.size() ? &first : nullptr;
  std::vector<BundlePart> parts;
  for (size_t index = 0; index < products.size(); ++index) {
    const Task product = task.with(*products[index]);
    parts.push_back(
        {is_narrow_rows(product) ? narrow_row_part(product, norm) : dense_row_part(product, norm),
         index > 0 && reads_result(product.group, *products[index - 1])});
  }
  Kernel kernel = bundle(parts, "row_bundle.cl");
  if (norm != nullptr) kernel.method += ", with the norm before";
  return {kernel};
}

}  // namespace treadle::opencl
