// Attention with an online softmax: only a tile of the scores exists, and that in local memory.
#include <algorithm>
#include <array>
#include <optional>

#include "backend/opencl/codegen/gemm/matrices.h"
#include "backend/opencl/codegen/kernel_builder.h"
#include "backend/opencl/codegen/scalar_code.h"

namespace treadle::opencl {
namespace {

using ir::Attention;

constexpr int64_t kAttentionWorkItems = 128;

/// A work-group's rows are the lanes of up to so many vectors.
constexpr int64_t kMaxRowVectors = 4;

/// Up to so many keys, a second launch costs more than idle compute units do.
constexpr int64_t kMaxUnsplitKeys = 512;

/// The tensor cores take 16 rows, and keep their queries and sums in registers.
constexpr int64_t kMinTensorCoreRows = 8;
constexpr int64_t kMaxTensorCoreHeadSize = 128;

/// Each of four warps has rows of its own, and they share the keys in local memory.
constexpr int kStagedRows = 64;
constexpr int kMaxStagedSplits = 4;

bool is_staged(const Task& task) { return task.variant.tiling.tile_rows > 1; }

/// The elements of an operand in a chunk of the tensor cores.
int64_t chunk_size(const Task& task) { return elements_in_chunk(task.locate(task.input(0)).dtype); }

bool is_on_tensor_cores(const Task& task) {
  return task.variant.method == Variant::Method::tensor_cores;
}

/// How the work is shared out. A row is one query of one head, and a work-group takes some rows of
/// one group of heads, which share their keys and values.
struct AttentionGrid {
  explicit AttentionGrid(const Task& task) {
    const Traits& traits = task.traits;
    const Sizes& queries = task.input_shape(Attention::kQueries);
    const Sizes& values = task.input_shape(Attention::kValues);
    work_items = power_of_two_below(std::min(kAttentionWorkItems, traits.max_work_items));
    width = is_vectorizable(task.input(Attention::kValues).view) ? 4 : 1;
    vectors = std::min<int64_t>(values[3] / width, work_items);
    chunks = ceil_divide(int64_t{values[3] / width}, vectors);
    rows = queries[1] / values[1] * queries[2];
    matrices = values[0] * values[1];

    if (is_on_tensor_cores(task) && is_staged(task)) {
      row_vectors = kStagedRows / 4;
      splits = task.variant.tiling.split_k;
    }
    if (is_on_tensor_cores(task)) return;

    if (traits.architecture->has_few_registers()) row_vectors /= 2;
    // More rows read the keys less often, but leave fewer work-groups.
    const auto local_bytes = [&](int64_t items) {
      return 16 * (row_vectors * (queries[3] + items + 8) + 4 * items + 8);
    };
    while (row_vectors > 1 &&
           (work_groups().hint() < 4 * traits.compute_units || rows.hint() <= 2 * row_vectors ||
            local_bytes(work_items) > traits.local_memory_bytes)) {
      row_vectors /= 2;
    }
    const int64_t spare = traits.compute_units / (work_groups().hint() * chunks);
    leaves_units_idle = spare > 1;
    if (!leaves_units_idle) return;
    if (values[2].hint() > kMaxUnsplitKeys) {
      splits = std::min(spare, values[2].hint() / work_items);
    } else if (traits.has_fast_local_memory && 2 * work_items <= traits.max_work_items &&
               local_bytes(2 * work_items) <= traits.local_memory_bytes) {
      work_items *= 2;  // So the tiles, which follow one another, are half as many.
    }
  }

  Size row_tiles() const { return ceil_divide(rows, 4 * row_vectors); }
  Size work_groups() const { return matrices * row_tiles(); }

  int64_t work_items;
  int width;
  int64_t vectors;  ///< Of a value, that one work-group sums.
  int64_t chunks;   ///< The work-groups among which a value is shared.
  Size rows;
  Size matrices;
  int64_t row_vectors = kMaxRowVectors;
  bool leaves_units_idle = false;
  int64_t splits = 1;  ///< The work-groups among which the keys are shared.
};

/// Defines `name_AT(entry, head, row)`, the offset of a row. An axis of size 1 broadcasts.
void define_rows(KernelBuilder& kernel, const std::string& name, const Task& task, size_t input) {
  const ir::View& view = task.input(input).view;
  std::array<std::string, 3> strides;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    strides.at(axis) = view.shape[axis] == 1 ? "0" : kernel.size(view.strides[axis]);
  }
  kernel.buffer(name, task.locate(task.input(input)));
  kernel.define(
      name + "_AT(entry, head, row)",
      fmt::format("((entry) * {} + (head) * {} + (row) * {})", strides[0], strides[1], strides[2]));
}

void define_zeros(KernelBuilder& kernel, const Attention& op) {
  constexpr std::array kTests = {"false", "((total) == 0)", "!((total) > 0)"};
  kernel.define("GIVES_ZEROS(total)", kTests.at(static_cast<size_t>(op.zeros)));
}

/// For each split: the sums, laid out as the output, and then each row's maximum and total.
void define_partials(KernelBuilder& kernel, const Task& task, int64_t splits, bool is_written) {
  const Size outputs = task.output().size();
  const Size rows = outputs / task.output().shape.back();
  kernel.size("OUTPUT_ROWS", rows);
  kernel.buffer("partial_sums", scratch(DataType::float32, splits * outputs), is_written);
  kernel.buffer("partial_softmax", scratch(DataType::float32, 2 * splits * rows, splits * outputs),
                is_written);
}

void define_operands(KernelBuilder& kernel, const Attention& op, const Task& task) {
  const ir::View& keys = task.input(Attention::kKeys).view;
  const bool are_halves = task.locate(task.input(Attention::kKeys)).dtype == DataType::float16;
  kernel.define("KEY_WIDTH", are_halves && is_vectorizable(keys, 8) ? 8
                             : is_vectorizable(keys)                ? 4
                                                                    : 1);
  define_rows(kernel, "queries", task, Attention::kQueries);
  define_rows(kernel, "keys", task, Attention::kKeys);
  define_rows(kernel, "values", task, Attention::kValues);
  kernel.input("bounds", task.input(Attention::kBounds), 1);
  kernel.define("BOUNDS_STRIDE", task.input_shape(Attention::kBounds)[0] == 1 ? 0 : 2);
  const bool has_bias = task.group.inputs.size() > Attention::kBias;
  kernel.define("HAS_BIAS", has_bias ? 1 : 0);
  if (has_bias) define_rows(kernel, "bias", task, Attention::kBias);

  kernel.define("REACH_BEFORE", op.reach.before);
  kernel.define("REACH_AFTER", op.reach.after);
  const auto number = [](double x) { return float_code(x, DataType::float32); };
  kernel.define("SCALED(x)", op.softcap > 0
                                 ? fmt::format("(tanh((x) * {}) * {})",
                                               number(op.scale / op.softcap), number(op.softcap))
                                 : fmt::format("((x) * {})", number(op.scale)));
}

Kernel merge_splits(const Attention& op, const Task& task, const AttentionGrid& grid) {
  KernelBuilder kernel(task, DataType::float32, grid.width);
  kernel.size("SPLITS", grid.splits);
  kernel.define("VALUE_SIZE", task.output().shape.back());
  define_zeros(kernel, op);
  define_partials(kernel, task, grid.splits, false);
  kernel.store_through_expression();
  return kernel.finish("attention_merge.cl", "merging of split keys",
                       task.output().size() / grid.width);
}

/// For the largest tile of keys that fits local memory twice, with its values.
int64_t staged_key_tiles(const Task& task) {
  const auto row_bytes = [&](size_t input) {
    return kChunkBytes * (round_up(int64_t{task.input_shape(input)[3]}, 16) / chunk_size(task) + 1);
  };
  const int64_t tile_bytes = 8 * (row_bytes(Attention::kKeys) + row_bytes(Attention::kValues));
  int64_t tiles = 8;
  while (tiles > 2 && 2 * tiles * tile_bytes > task.traits.local_memory_bytes) tiles /= 2;
  return tiles;
}

/// Each work-group goes through all of its keys and values, and that takes most of its time.
double tensor_core_time(Task task, const Variant& variant) {
  constexpr double kLaunch = 4000;
  task.variant = variant;
  const AttentionGrid grid(task);
  const double nanoseconds_per_byte = variant.arithmetic == Variant::Arithmetic::split ? 0.1
                                      : is_staged(task)                                ? 0.04
                                                                                       : 0.05;
  const Sizes& values = task.input_shape(Attention::kValues);
  const int64_t bytes = kChunkBytes / chunk_size(task) * values[2].hint() / grid.splits *
                        (task.input_shape(Attention::kKeys)[3] + values[3]).hint();
  const int64_t groups =
      ceil_divide(grid.work_groups().hint() * grid.splits, task.traits.compute_units);
  return kLaunch * (grid.splits > 1 ? 2 : 1) +
         static_cast<double>(groups * bytes) * nanoseconds_per_byte;
}

Kernel finish_plain(KernelBuilder& kernel, const Task& task, const AttentionGrid& grid) {
  kernel.define("PREFETCHES", grid.leaves_units_idle && task.traits.has_tensor_cores ? 1 : 0);
  const bool has_subgroups = task.variant.method == Variant::Method::subgroups;
  kernel.define("USES_SUBGROUPS", has_subgroups ? 1 : 0);
  const std::string method = fmt::format("attention{}{}", grid.splits > 1 ? ", split keys" : "",
                                         has_subgroups ? ", subgroups" : "");
  return kernel.finish({"prefetch.cl", "attention_rows.cl", "attention.cl"}, method,
                       grid.work_items, {grid.work_groups(), grid.chunks * grid.splits, 1});
}

Kernel finish_on_tensor_cores(KernelBuilder& kernel, const Task& task, const AttentionGrid& grid) {
  const bool is_split = task.variant.arithmetic == Variant::Arithmetic::split;
  const int64_t value_size = task.input_shape(Attention::kValues)[3];
  kernel.define("CHUNK_K", chunk_size(task));
  kernel.define("IS_INTEGER", 0);
  kernel.define("SPLITS_FLOATS", is_split ? 1 : 0);
  kernel.define("KEY_TILES", is_staged(task) ? staged_key_tiles(task) : 4);
  kernel.define("SUM_TILES", round_up(value_size, is_staged(task) ? 16 : 32) / 8);
  return kernel.finish(
      {"attention_rows.cl", "ptx.cl", "fragments.cl", "attention_fragments.cl",
       is_staged(task) ? "attention_staged.cl" : "attention_tensor_cores.cl"},
      fmt::format("attention, tensor cores{}{}{}", grid.splits > 1 ? ", split keys" : "",
                  is_split ? ", 3xTF32" : "", is_staged(task) ? ", staged" : ""),
      grid.work_items, {grid.work_groups(), grid.splits, 1});
}

/// Whether queries, keys and values are all stored so, and in vectors of that many elements.
bool are_operands(const Task& task, DataType dtype, int64_t width) {
  return std::ranges::all_of(std::span(task.group.inputs).first(3), [&](const auto& access) {
    return task.locate(access).dtype == dtype && is_vectorizable(access.view, width) &&
           access.view.shape[3] <= kMaxTensorCoreHeadSize;
  });
}

/// Nothing if the staged kernel does not suit.
std::optional<Variant::Arithmetic> staged_arithmetic(const Task& task) {
  const AttentionGrid grid(task);
  if (grid.rows.hint() <= kStagedRows || task.traits.max_work_items < kAttentionWorkItems) {
    return std::nullopt;
  }
  if (are_operands(task, DataType::float16, 8)) return Variant::Arithmetic::plain;
  // With fewer work-groups, the plain kernel spreads further.
  const bool fills_device =
      2 * (grid.matrices * grid.rows).hint() >= kStagedRows * task.traits.compute_units;
  if (are_operands(task, DataType::float32, 4) && fills_device && !task.is_directly_sensitive()) {
    return Variant::Arithmetic::split;
  }
  return std::nullopt;
}

Candidates tensor_core_candidates(const Task& task) {
  Candidates list;
  const auto add = [&](Variant variant) {
    variant.method = Variant::Method::tensor_cores;
    list.push_back({variant, tensor_core_time(task, variant)});
  };
  if (AttentionGrid(task).rows.hint() >= kMinTensorCoreRows &&
      are_operands(task, DataType::float16, 4)) {
    add({});
  }
  if (const auto arithmetic = staged_arithmetic(task)) {
    // Halves are so quick that the launch which merges them takes all that splitting gains.
    const bool may_split =
        arithmetic == Variant::Arithmetic::split &&
        task.input_shape(Attention::kKeys)[2].hint() > kMaxUnsplitKeys &&
        AttentionGrid(task).work_groups().hint() < 16 * task.traits.compute_units;
    for (int splits = 1; splits <= (may_split ? kMaxStagedSplits : 1); ++splits) {
      add({.tiling = {.tile_rows = kStagedRows, .split_k = splits}, .arithmetic = *arithmetic});
    }
  }
  return ranked(std::move(list));
}

}  // namespace

Candidates attention_candidates(const Task& task) {
  if (task.traits.subgroups != Subgroups::none) {
    return {{{.method = Variant::Method::subgroups}}, {}};
  }
  const Candidates list =
      task.traits.has_tensor_cores ? tensor_core_candidates(task) : Candidates();
  return list.empty() ? Candidates{{}} : list;
}

Kernels generate(const Attention& op, const Task& task) {
  const AttentionGrid grid(task);
  const Sizes& queries = task.input_shape(Attention::kQueries);
  const Sizes& values = task.input_shape(Attention::kValues);
  KernelBuilder kernel(task, DataType::float32, grid.width);
  kernel.size("QUERIES", queries[2]);
  kernel.size("KEYS", values[2]);
  kernel.size("GROUPS", values[1]);
  kernel.size("GROUP_HEADS", queries[1] / values[1]);
  kernel.size("ROW_TILES", grid.row_tiles());
  kernel.size("SPLITS", grid.splits);
  kernel.define("IS_SPLIT", grid.splits > 1 ? 1 : 0);
  kernel.define("HEAD_SIZE", queries[3]);
  kernel.define("VALUE_SIZE", values[3]);
  kernel.define("VECTORS", grid.vectors);
  kernel.define("ROW_VECTORS", grid.row_vectors);
  define_operands(kernel, op, task);
  define_zeros(kernel, op);
  if (grid.splits > 1) {
    define_partials(kernel, task, grid.splits, true);
  } else {
    kernel.store_through_expression();
  }

  Kernels kernels = {is_on_tensor_cores(task) ? finish_on_tensor_cores(kernel, task, grid)
                                              : finish_plain(kernel, task, grid)};
  if (grid.splits > 1) kernels.push_back(merge_splits(op, task, grid));
  return kernels;
}

}  // namespace treadle::opencl
