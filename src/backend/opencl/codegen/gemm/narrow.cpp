#include "backend/opencl/codegen/gemm/narrow.h"

#include <numeric>

#include "backend/opencl/codegen/gemm/row_products.h"

namespace treadle::opencl {
namespace {

/// Each row reads all weights again. For more, a tiled product is the quicker.
constexpr int64_t kMaxNarrowRows = 8;

constexpr int64_t kNarrowWorkItems = 128;

/// The work-items that share K. Their reads of a column are one transaction.
constexpr int64_t kMaxSharers = 32;

Location location_of(const ir::ConstantPointer& constant) {
  return {Location::Kind::weights, constant->type.dtype, ir::kNone, constant};
}

Size row_count(const Task& task) { return task.output().size() / task.output().shape.back(); }

}  // namespace

const ir::NarrowMatrix* quantized_weights(const Task& task) {
  const ir::NarrowMatrix* weights = task.group.anchor != nullptr
                                        ? backend::narrow_weights(task.graph, *task.group.anchor)
                                        : nullptr;
  return weights != nullptr && weights->has_integers() ? weights : nullptr;
}

void define_quantized_weights(KernelBuilder& kernel, const ir::NarrowMatrix& weights) {
  kernel.define("BITS", weights.bits());
  kernel.define("BLOCK_SIZE", weights.block_size);
  kernel.define("HAS_OFFSETS", weights.offsets ? 1 : 0);
  kernel.size("BLOCKS", weights.blocks());
  kernel.buffer("codes", location_of(weights.codes));
  kernel.buffer("scales", location_of(weights.scales));
  if (weights.offsets) kernel.buffer("offsets", location_of(weights.offsets));
}

bool is_narrow_rows(const Task& task) {
  return quantized_weights(task) != nullptr && row_count(task) <= kMaxNarrowRows;
}

Kernel narrow_row_part(const Task& task, const Task* norm) {
  const ir::NarrowMatrix& weights = *quantized_weights(task);
  const int64_t work_items =
      power_of_two_below(std::min(kNarrowWorkItems, task.traits.max_work_items));
  const int64_t quads = ceil_divide(weights.rows, 4);
  // A matrix that leaves compute units idle is spread over twice the work-items, in smaller units.
  const bool is_small = quads * kMaxSharers < task.traits.compute_units * work_items;
  const int64_t spread = is_small && task.traits.has_fast_local_memory ? 2 : 1;
  const int64_t unit_words = std::gcd(weights.block_size / weights.codes_per_word(), 4 / spread);
  const int64_t units = ceil_divide(weights.length, unit_words * weights.codes_per_word());

  // Without fast local memory, sharing pays only where there are too few columns to go round.
  const int64_t wanted = task.traits.has_fast_local_memory
                             ? 2 * units - 1
                             : task.traits.compute_units * work_items / quads;
  const int64_t sharers = power_of_two_below(
      std::clamp<int64_t>(wanted, 1, std::min(spread * kMaxSharers, work_items)));

  KernelBuilder kernel(task, DataType::float32, vector_width(weights.rows));
  define_quantized_weights(kernel, weights);
  kernel.size("COLUMNS", weights.rows);
  kernel.size("K_SIZE", weights.length);
  kernel.define("UNIT_WORDS", unit_words);
  kernel.define("STEPS_END_WITH_K",
                units * unit_words * weights.codes_per_word() == weights.length ? 1 : 0);
  kernel.define("PREFETCHES", is_small && task.traits.has_tensor_cores ? 1 : 0);
  kernel.define("SHARERS", sharers);
  std::vector<std::string_view> files = define_row_lhs(kernel, task, norm, work_items);
  files.insert(files.end(),
               {"prefetch.cl", "narrow_weights.cl", "narrow_rows.cl", "row_product.cl"});
  kernel.store_through_expression();
  return kernel.finish(std::move(files), fmt::format("rows, {} weights", weights.name()),
                       work_items, {ceil_divide(quads, work_items / sharers), row_count(task), 1});
}

}  // namespace treadle::opencl
