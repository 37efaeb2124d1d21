#include "backend/opencl/codegen/gemm/tiling.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "backend/opencl/codegen/kernel.h"

namespace treadle::opencl {
namespace {

/// The fields of a Tiling, with rows and columns in pairs.
struct TilingRow {
  std::array<int, 2> tile;
  std::array<int, 2> per_worker;
  int local_split_k;
  int staged_k;
};

constexpr Tiling tiling_of(const TilingRow& row) {
  return {.tile_rows = row.tile[0],
          .tile_columns = row.tile[1],
          .item_rows = row.per_worker[0],
          .item_columns = row.per_worker[1],
          .local_split_k = row.local_split_k,
          .staged_k = row.staged_k};
}

/// From large products, where the registers' reuse counts, to small ones, which fill a device only
/// if K is split too.
constexpr auto kStagedInManyRegisters = std::to_array<Tiling>({
    tiling_of({.tile = {64, 64}, .per_worker = {8, 4}, .local_split_k = 1, .staged_k = 16}),
    tiling_of({.tile = {64, 64}, .per_worker = {8, 8}, .local_split_k = 4, .staged_k = 32}),
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 2, .staged_k = 32}),
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 4, .staged_k = 64}),
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 8, .staged_k = 128}),
    tiling_of({.tile = {16, 16}, .per_worker = {4, 4}, .local_split_k = 16, .staged_k = 256}),
    tiling_of({.tile = {8, 16}, .per_worker = {2, 4}, .local_split_k = 16, .staged_k = 256}),
    tiling_of({.tile = {1, 16}, .per_worker = {1, 4}, .local_split_k = 64, .staged_k = 0}),
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 16}),
});

/// The same for the smaller GPUs, which have fewer.
constexpr auto kStagedInFewRegisters = std::to_array<Tiling>({
    tiling_of({.tile = {128, 64}, .per_worker = {8, 4}, .local_split_k = 1, .staged_k = 16}),
    tiling_of({.tile = {64, 64}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 16}),
    tiling_of({.tile = {128, 16}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 16}),
    tiling_of({.tile = {128, 16}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 8}),
    tiling_of({.tile = {64, 16}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 4}),
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 2, .staged_k = 32}),
    tiling_of({.tile = {16, 32}, .per_worker = {4, 4}, .local_split_k = 4, .staged_k = 64}),
    tiling_of({.tile = {16, 32}, .per_worker = {4, 4}, .local_split_k = 4, .staged_k = 32}),
    tiling_of({.tile = {1, 32}, .per_worker = {1, 4}, .local_split_k = 16, .staged_k = 0}),
});

/// For devices without fast local memory.
constexpr auto kDirect = std::to_array<Tiling>({
    tiling_of({.tile = {32, 32}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 0}),
    tiling_of({.tile = {128, 8}, .per_worker = {4, 4}, .local_split_k = 1, .staged_k = 0}),
    tiling_of({.tile = {32, 16}, .per_worker = {2, 4}, .local_split_k = 1, .staged_k = 0}),
    tiling_of({.tile = {8, 32}, .per_worker = {4, 4}, .local_split_k = 4, .staged_k = 0}),
    tiling_of({.tile = {1, 32}, .per_worker = {1, 4}, .local_split_k = 8, .staged_k = 0}),
});

constexpr Tiling in_subgroups(const TilingRow& row) {
  Tiling tiling = tiling_of(row);
  tiling.uses_subgroups = 1;
  return tiling;
}

/// A subgroup lies across the tile and has a row for each work-item, or one work-item spans the
/// tile.
constexpr auto kInSubgroups = std::to_array<Tiling>({
    in_subgroups({.tile = {64, 32}, .per_worker = {8, 4}, .local_split_k = 1, .staged_k = 0}),
    in_subgroups({.tile = {16, 32}, .per_worker = {8, 4}, .local_split_k = 4, .staged_k = 0}),
    in_subgroups({.tile = {128, 16}, .per_worker = {2, 16}, .local_split_k = 1, .staged_k = 0}),
    in_subgroups({.tile = {128, 8}, .per_worker = {4, 8}, .local_split_k = 1, .staged_k = 0}),
});

/// For tensor cores, whose workers are warps, and whose `staged_k` counts bytes.
constexpr auto kTensor = std::to_array<Tiling>({
    tiling_of({.tile = {256, 64}, .per_worker = {64, 64}, .local_split_k = 1, .staged_k = 64}),
    tiling_of({.tile = {128, 64}, .per_worker = {64, 32}, .local_split_k = 1, .staged_k = 128}),
    tiling_of({.tile = {128, 64}, .per_worker = {64, 64}, .local_split_k = 2, .staged_k = 128}),
    tiling_of({.tile = {64, 64}, .per_worker = {64, 32}, .local_split_k = 2, .staged_k = 128}),
    tiling_of({.tile = {128, 128}, .per_worker = {64, 32}, .local_split_k = 1, .staged_k = 64}),
    tiling_of({.tile = {128, 64}, .per_worker = {32, 32}, .local_split_k = 1, .staged_k = 64}),
    tiling_of({.tile = {64, 64}, .per_worker = {32, 32}, .local_split_k = 1, .staged_k = 128}),
    tiling_of({.tile = {64, 64}, .per_worker = {32, 32}, .local_split_k = 2, .staged_k = 128}),
    tiling_of({.tile = {64, 32}, .per_worker = {32, 32}, .local_split_k = 4, .staged_k = 128}),
    tiling_of({.tile = {32, 64}, .per_worker = {16, 32}, .local_split_k = 2, .staged_k = 128}),
    tiling_of({.tile = {32, 32}, .per_worker = {16, 32}, .local_split_k = 4, .staged_k = 128}),
    tiling_of({.tile = {32, 32}, .per_worker = {16, 16}, .local_split_k = 2, .staged_k = 256}),
    tiling_of({.tile = {16, 32}, .per_worker = {16, 16}, .local_split_k = 4, .staged_k = 256}),
    tiling_of({.tile = {16, 16}, .per_worker = {16, 16}, .local_split_k = 8, .staged_k = 512}),
});

constexpr auto kSplitK = std::to_array({1, 2, 3, 4, 5, 8, 16});

// Nanoseconds of one compute unit's tensor cores, fitted to the times of 17 tilings on 48 layers on
// an NVIDIA H200. The first three are for a byte of K.
constexpr double kTensorMultiplyAdd = 0.000115;
constexpr double kTensorLocalRead = 0.011;
constexpr double kTensorGlobalRead = 0.022;
constexpr double kTensorPartialSum = 0.185;
constexpr double kTensorStep = 96;
constexpr double kTensorStart = 500;
constexpr double kSplitSlowness = 9;

/// A stage that takes half of each line of the cache asks for it twice.
constexpr int kCacheLine = 128;
constexpr double kHalfLineSlowness = 1.4;

/// The registers that a work-item takes besides its sums, where it may.
constexpr int kOtherRegisters = 96;
/// With few registers: those that hold the next block while one is multiplied.
constexpr int kMaxFetchedWords = 16;
constexpr int kMaxStages = 6;

/// The work-groups that the busiest compute unit gets, and in how many batches it runs them.
struct Load {
  double groups;
  double waves;
};

Load load_of(const Tiling& tiling, const GemmShape& size, const Traits& traits, int lanes) {
  const int64_t groups = ceil_divide(work_groups(tiling, size), traits.compute_units);
  const Architecture& architecture = *traits.architecture;
  const int registers = std::min(tiling.item_rows * tiling.item_columns + kOtherRegisters * lanes,
                                 architecture.item_registers * lanes);
  const int at_once = std::max(architecture.unit_registers / registers / tiling.workers(), 1);
  const int64_t waves = ceil_divide(groups, at_once);
  return {static_cast<double>(groups), static_cast<double>(waves)};
}

double global_reads(const Tiling& tiling, const GemmCost& gemm) {
  return static_cast<double>(tiling.tile_rows * gemm.lhs_reads + tiling.tile_columns);
}

bool lies_across(const Tiling& tiling) { return tiling.tile_columns > tiling.item_columns; }

/// The vectors of the lhs that a work-item reads from memory for one step.
int lhs_vectors(const Tiling& tiling) {
  if (tiling.staged_k > 0) {
    return static_cast<int>(ceil_divide(tiling.tile_rows * tiling.staged_k / 4, tiling.workers()));
  }
  return tiling.uses_subgroups != 0 && lies_across(tiling) ? 1 : tiling.item_rows;
}

/// By all of a work-group, for one element of K.
double operand_reads(const Tiling& tiling) {
  const double area = tiling.tile_rows * tiling.tile_columns;
  double lhs = area / tiling.item_columns;
  double rhs = area / tiling.item_rows;
  if (tiling.uses_subgroups != 0) (lies_across(tiling) ? lhs : rhs) /= kFixedSubgroupSize;
  return lhs + rhs;
}

/// How many multiply-adds, and how many reads of an operand, take the time of a plain one.
double speedup_of(const Variant& variant, const Traits& traits) {
  switch (variant.arithmetic) {
    case Variant::Arithmetic::half: return traits.architecture->half_speedup;
    case Variant::Arithmetic::floats: return traits.architecture->integer_slowness;
    default: return 1;
  }
}

double plain_time(const Variant& variant, const GemmCost& gemm, const Traits& traits) {
  const Tiling& tiling = variant.tiling;
  const UnitTimes& times = traits.times();
  const Load load = load_of(tiling, gemm.size, traits, 1);
  const GemmShape size = in_operands(gemm.size, variant.arithmetic);
  const auto k_size = static_cast<double>(split_size(tiling, size, k_step(tiling)));
  const double steps = k_size / static_cast<double>(k_step(tiling));
  const double area = tiling.tile_rows * tiling.tile_columns;
  const double per_k = (area * times.multiply_add + operand_reads(tiling) * times.operand_read) /
                           speedup_of(variant, traits) +
                       global_reads(tiling, gemm) * times.global_read;
  const double per_group = k_size * per_k + area * tiling.local_split_k * times.partial_sum;
  return load.groups * per_group + load.waves * steps * times.memory_latency;
}

/// The taps of a window find most of the lhs in the nearest cache.
double tensor_global_reads(const Tiling& tiling, const GemmCost& gemm) {
  constexpr double kShareOfWindows = 0.5;
  return gemm.has_taps ? kShareOfWindows * tiling.tile_rows + tiling.tile_columns
                       : global_reads(tiling, gemm);
}

/// Copies, local reads and arithmetic overlap, so the slowest of them counts.
double tensor_time(const Variant& variant, const GemmCost& gemm, const Traits& traits) {
  const Tiling& tiling = variant.tiling;
  const Load load = load_of(tiling, gemm.size, traits, kWarp);
  const int64_t step = tiling.staged_k / gemm.value_bytes;
  const auto bytes = static_cast<double>(split_size(tiling, gemm.size, step) * gemm.value_bytes);
  const double area = tiling.tile_rows * tiling.tile_columns;
  const double local_reads = area / tiling.item_rows + area / tiling.item_columns;
  const double multiply_add =
      kTensorMultiplyAdd * (variant.arithmetic == Variant::Arithmetic::split ? kSplitSlowness : 1);
  const double global_read =
      kTensorGlobalRead * (tiling.staged_k < kCacheLine ? kHalfLineSlowness : 1);
  const double per_byte = std::max({area * multiply_add, local_reads * kTensorLocalRead,
                                    tensor_global_reads(tiling, gemm) * global_read});
  const double ahead = gemm.lhs_reads > 1 || gemm.is_lhs_gathered || gemm.is_rhs_gathered
                           ? 1
                           : static_cast<double>(tensor_stages(tiling, traits) - 1);
  const double latency =
      kTensorStart +
      bytes / tiling.staged_k * std::max(traits.times().memory_latency / ahead, kTensorStep);
  return load.groups * (bytes * per_byte + area * tiling.local_split_k * kTensorPartialSum) +
         load.waves * latency;
}

/// After what Intel's and AMD's compilers make of the kernels; see scripts/check_kernels.py.
bool fits_registers(const Variant& variant, const GemmCost& gemm,
                    const Architecture& architecture) {
  if (!architecture.has_few_registers()) return true;
  const Tiling& tiling = variant.tiling;
  const bool is_lhs_costly = gemm.is_lhs_gathered || gemm.lhs_reads > 1;
  // Each vector of such an lhs has many addresses.
  if (is_lhs_costly && lhs_vectors(tiling) > (tiling.staged_k > 0 ? 1 : 2)) return false;
  if (tiling.uses_subgroups != 0) return true;
  const bool is_half = variant.arithmetic == Variant::Arithmetic::half;
  const int staged = (tiling.tile_rows + tiling.tile_columns) * tiling.staged_k / tiling.workers();
  if (staged / (is_half && architecture.packs_halves ? 2 : 1) > kMaxFetchedWords) return false;
  // A step's operands and their addresses take about three words for each sum.
  const bool has_more = gemm.has_zero_points || is_lhs_costly ||
                        variant.arithmetic == Variant::Arithmetic::floats ||
                        (is_half && !architecture.packs_halves);
  const int sums = tiling.item_rows * tiling.item_columns;
  return 4 * sums + (has_more && tiling.item_rows > 4 ? sums : 0) <= architecture.item_registers;
}

bool fits(const Variant& variant, const GemmCost& gemm, const Traits& traits) {
  return variant.tiling.workers() <= traits.max_work_items &&
         local_values(variant) * gemm.value_bytes <= traits.local_memory_bytes &&
         fits_registers(variant, gemm, *traits.architecture);
}

void add_split_k(Variant variant, const GemmCost& gemm, const Traits& traits, Candidates& list) {
  const GemmShape& size = gemm.size;
  for (const int split_k : kSplitK) {
    variant.tiling.split_k = split_k;
    const bool is_tensor = variant.method == Variant::Method::tensor_cores;
    double time =
        is_tensor ? tensor_time(variant, gemm, traits) : plain_time(variant, gemm, traits);
    if (split_k > 1) {
      const int64_t results = size.batches * size.rows * size.columns * split_k;
      if (results > std::min(kMaxElements, traits.max_buffer_bytes / 16)) return;
      time +=
          traits.times().launch + static_cast<double>(ceil_divide(results, traits.compute_units)) *
                                      traits.times().split_result;
    }
    list.push_back({variant, time});
    if (!gemm.may_split) return;
  }
}

}  // namespace

Size work_groups(const Tiling& tiling, const GemmShape& size) {
  return size.batches * ceil_divide(size.rows, tiling.tile_rows) *
         ceil_divide(size.columns, tiling.tile_columns) * tiling.split_k;
}

int64_t local_values(const Variant& variant) {
  const Tiling& tiling = variant.tiling;
  const int k_size = tiling.staged_k;
  const int operands = tiling.tile_rows * (k_size + 4) + k_size * tiling.tile_columns;
  const int staged = variant.arithmetic == Variant::Arithmetic::half ? operands / 2 : operands;
  const int partial_sums = tiling.workers() * tiling.item_columns * std::min(tiling.item_rows, 4);
  return std::max({k_size > 0 ? staged : 0, tiling.local_split_k > 1 ? partial_sums : 0, 4});
}

int64_t tensor_stages(const Tiling& tiling, const Traits& traits) {
  const int stage_bytes = (tiling.tile_rows + tiling.tile_columns) * tiling.staged_k;
  return std::min<int64_t>(traits.local_memory_bytes / stage_bytes, kMaxStages);
}

Candidates plain_tilings(const GemmCost& gemm, const Traits& traits,
                         Variant::Arithmetic arithmetic) {
  const Architecture& architecture = *traits.architecture;
  Candidates list;
  const auto add_family = [&](std::span<const Tiling> family, bool is_preferred) {
    const size_t first = list.size();
    for (const Tiling& tiling : family) {
      const Variant variant{.tiling = tiling, .arithmetic = arithmetic};
      if (fits(variant, gemm, traits)) add_split_k(variant, gemm, traits, list);
    }
    for (Candidate& candidate : std::span(list).subspan(first)) {
      if (!is_preferred) candidate.nanoseconds *= architecture.other_family_slowness;
    }
  };
  const bool has_subgroups =
      traits.can_fix_subgroups && gemm.has_word_operands && arithmetic != Variant::Arithmetic::half;
  if (has_subgroups) add_family(kInSubgroups, true);
  add_family(architecture.has_few_registers() ? std::span<const Tiling>(kStagedInFewRegisters)
                                              : kStagedInManyRegisters,
             !traits.can_fix_subgroups && traits.has_fast_local_memory);
  add_family(kDirect, !traits.can_fix_subgroups && !traits.has_fast_local_memory);
  if (list.empty()) add_split_k({.arithmetic = arithmetic}, gemm, traits, list);
  return list;
}

Candidates tensor_tilings(const GemmCost& gemm, const Traits& traits,
                          Variant::Arithmetic arithmetic) {
  Candidates list;
  for (const Tiling& tiling : kTensor) {
    if (tiling.workers() * kWarp <= traits.max_work_items && tensor_stages(tiling, traits) >= 2) {
      add_split_k(
          {.method = Variant::Method::tensor_cores, .tiling = tiling, .arithmetic = arithmetic},
          gemm, traits, list);
    }
  }
  return list;
}

std::string describe(const Variant& variant) {
  const Tiling& tiling = variant.tiling;
  if (variant.method == Variant::Method::subgroups) return "subgroups";
  const char* plain = tiling.staged_k > 0 ? "tiled" : "direct";
  std::string text = fmt::format(
      "{} {}x{}", variant.method == Variant::Method::tensor_cores ? "tensor cores" : plain,
      tiling.tile_rows, tiling.tile_columns);
  if (tiling.uses_subgroups != 0) text += ", subgroups";
  if (variant.arithmetic == Variant::Arithmetic::floats) text += ", in floats";
  if (variant.arithmetic == Variant::Arithmetic::half) text += ", half arithmetic";
  if (variant.arithmetic == Variant::Arithmetic::dot_products) text += ", dot products";
  if (variant.arithmetic == Variant::Arithmetic::split) text += ", 3xTF32";
  if (variant.method == Variant::Method::images) text += ", from an image";
  if (tiling.local_split_k > 1) text += fmt::format(", local split-K {}", tiling.local_split_k);
  if (tiling.split_k > 1) text += fmt::format(", split-K {}", tiling.split_k);
  return text;
}

}  // namespace treadle::opencl
