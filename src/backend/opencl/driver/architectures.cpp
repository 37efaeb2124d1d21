#include "backend/opencl/driver/architectures.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>

#include "util/text.h"

namespace treadle::opencl {
namespace {

/// Of one compute unit, as its maker's guide has them. The first three are for a cycle.
struct PeakRates {
  double multiply_adds;
  double operand_words;
  double global_words;
  double gigahertz;
  double launch_microseconds;
};

/// The factors are those by which an H200's fitted times differ from its own peak rates. Operands
/// are cheap, since neighbouring work-items mostly read the same ones.
constexpr UnitTimes times_at(const PeakRates& peak) {
  const double operand = 1 / (peak.operand_words * peak.gigahertz);
  const double global = 1 / (peak.global_words * peak.gigahertz);
  return {.multiply_add = 1.2 / (peak.multiply_adds * peak.gigahertz),
          .operand_read = 0.2 * operand,
          .global_read = global,
          .partial_sum = 0.75 * operand,
          .split_result = 5 * global,
          .memory_latency = 280,
          .launch = 1000 * peak.launch_microseconds};
}

/// The whole number that follows `prefix` in `text`, or 0.
int number_after(std::string_view text, std::string_view prefix) {
  const size_t start = text.find(prefix);
  int number = 0;
  if (start != std::string_view::npos) {
    std::from_chars(text.data() + start + prefix.size(), text.data() + text.size(), number);
  }
  return number;
}

}  // namespace

// Fitted to the times of 67 tilings on 50 layers of vision and text models on an H200. No other
// architecture has been timed.
constexpr Architecture kNvidia = {
    .name = "NVIDIA",
    .has_fast_local_memory = true,
    .subgroup_size = 32,
    .item_registers = 255,
    .unit_registers = 65536,
    .times = {.multiply_add = 0.0053,
              .operand_read = 0.0035,
              .global_read = 0.034,
              .partial_sum = 0.013,
              .split_result = 0.18,
              .memory_latency = 280,
              .launch = 7000},
    .other_family_slowness = 4,
    .half_speedup = 1,
    .launches_between_flushes = 0,
    .understates_kernel_limits = true,
    .is_tested = true,
};

// As a G52. It also stands in for the older Midgard.
constexpr Architecture kMaliBifrost = {
    .name = "Mali Bifrost",
    .has_fast_local_memory = false,
    .subgroup_size = 8,
    .item_registers = 64,
    .unit_registers = 24576,
    .times = times_at({.multiply_adds = 24,
                       .operand_words = 8,
                       .global_words = 4,
                       .gigahertz = 0.8,
                       .launch_microseconds = 20}),
    .other_family_slowness = 2,
    .half_speedup = 2,
    .launches_between_flushes = 8,
};

// As a G610.
constexpr Architecture kMaliValhall = {
    .name = "Mali Valhall",
    .has_fast_local_memory = false,
    .subgroup_size = 16,
    .item_registers = 64,
    .unit_registers = 65536,
    .times = times_at({.multiply_adds = 64,
                       .operand_words = 16,
                       .global_words = 8,
                       .gigahertz = 1,
                       .launch_microseconds = 10}),
    .other_family_slowness = 2,
    .half_speedup = 2,
    .launches_between_flushes = 8,
};

// As one of the 600 series. Its local memory is its own, but its texture cache does as well.
constexpr Architecture kAdreno = {
    .name = "Adreno",
    .has_fast_local_memory = true,
    .subgroup_size = 64,
    .item_registers = 64,
    .unit_registers = 32768,
    .times = times_at({.multiply_adds = 128,
                       .operand_words = 16,
                       .global_words = 8,
                       .gigahertz = 0.6,
                       .launch_microseconds = 10}),
    .other_family_slowness = 1,
    .half_speedup = 2,
    .integer_slowness = 2,
    .image_slowness = 0.8,
};

// A subslice of 8 execution units, whose 7 threads each have 128 registers of 8 words. Halves are
// quicker only in threads of 16 work-items, for which a gemm has too few registers.
constexpr Architecture kIntelGen9 = {
    .name = "Intel Gen9",
    .has_fast_local_memory = true,
    .reported_units = 8,
    .subgroup_size = 8,
    .item_registers = 128,
    .unit_registers = 8 * 7 * 128 * 8,
    .times = times_at({.multiply_adds = 64,
                       .operand_words = 16,
                       .global_words = 8,
                       .gigahertz = 1,
                       .launch_microseconds = 5}),
    .other_family_slowness = 1.5,
    .half_speedup = 0.9,
    .packs_halves = false,
    .integer_slowness = 2,
    .uses_host_memory_in_place = true,
};

// The same with 16, as in an N100. It also stands in for Gen11 and Arc.
constexpr Architecture kIntelXe = {
    .name = "Intel Xe-LP",
    .has_fast_local_memory = true,
    .reported_units = 16,
    .subgroup_size = 8,
    .item_registers = 128,
    .unit_registers = 16 * 7 * 128 * 8,
    .times = times_at({.multiply_adds = 128,
                       .operand_words = 32,
                       .global_words = 16,
                       .gigahertz = 0.75,
                       .launch_microseconds = 5}),
    .other_family_slowness = 1.5,
    .half_speedup = 0.9,
    .packs_halves = false,
    .finds_dot_products = true,
    .uses_host_memory_in_place = true,
};

// With more than 128 registers, a wave has its SIMD unit to itself.
constexpr Architecture kAmdVega = {
    .name = "AMD Vega",
    .has_fast_local_memory = true,
    .subgroup_size = 64,
    .item_registers = 128,
    .unit_registers = 65536,
    .times = times_at({.multiply_adds = 64,
                       .operand_words = 32,
                       .global_words = 8,
                       .gigahertz = 1.6,
                       .launch_microseconds = 5}),
    .other_family_slowness = 2,
    .half_speedup = 2,
    .integer_slowness = 4,
    .uses_host_memory_in_place = true,
};

// A work-group processor.
constexpr Architecture kAmdRdna = {
    .name = "AMD RDNA",
    .has_fast_local_memory = true,
    .subgroup_size = 32,
    .item_registers = 128,
    .unit_registers = 131072,
    .times = times_at({.multiply_adds = 128,
                       .operand_words = 64,
                       .global_words = 16,
                       .gigahertz = 2.2,
                       .launch_microseconds = 5}),
    .other_family_slowness = 2,
    .half_speedup = 2,
    .finds_dot_products = true,
    .uses_host_memory_in_place = true,
};

// Few registers and slow units. Only the tuner chooses half arithmetic.
constexpr Architecture kUnknownGpu = {
    .name = "unknown",
    .subgroup_size = 32,
    .item_registers = 64,
    .unit_registers = 32768,
    .times = times_at({.multiply_adds = 16,
                       .operand_words = 8,
                       .global_words = 4,
                       .gigahertz = 0.5,
                       .launch_microseconds = 20}),
    .other_family_slowness = 1.5,
    .half_speedup = 0.95,
    .launches_between_flushes = 8,
};

// An OpenCL device that is the CPU.
constexpr Architecture kProcessor = {
    .name = "CPU",
    .has_fast_local_memory = false,
    .subgroup_size = 1,
    .item_registers = 128,
    .unit_registers = 65536,
    .times = times_at({.multiply_adds = 8,
                       .operand_words = 8,
                       .global_words = 2,
                       .gigahertz = 2.5,
                       .launch_microseconds = 20}),
    .other_family_slowness = 4,
    .half_speedup = 0.25,
    .launches_between_flushes = 0,
    .uses_host_memory_in_place = true,
    .is_tested = true,
};

const Architecture& recognize_gpu(std::string_view vendor, std::string_view name) {
  const std::string text = lower_case(std::string(vendor).append(" ").append(name));
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
  };
  if (has({"nvidia"})) return kNvidia;
  if (has({"mali", "immortalis"})) {
    const int model = number_after(text, "mali-g");
    const std::initializer_list<int> bifrost = {31, 51, 52, 71, 72, 76};
    return has({"mali-t"}) || std::ranges::count(bifrost, model) > 0 ? kMaliBifrost : kMaliValhall;
  }
  if (has({"adreno", "qualcomm"})) return kAdreno;
  if (has({"intel"})) {
    const int model = std::max(number_after(text, "graphics "), number_after(text, "graphics p"));
    return has({"gen9"}) || (model >= 400 && model < 700) ? kIntelGen9 : kIntelXe;
  }
  if (has({"advanced micro", "amd"})) {
    const bool is_rdna =
        has({"gfx1", "navi", "vangogh", "rembrandt", "raphael", "mendocino", "phoenix"});
    return is_rdna ? kAmdRdna : kAmdVega;
  }
  return kUnknownGpu;
}

}  // namespace treadle::opencl
