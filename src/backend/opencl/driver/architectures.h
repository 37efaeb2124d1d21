// What is known of each family of GPUs beyond what its driver reports.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace treadle::opencl {

/// What one compute unit takes for the parts of a gemm, in nanoseconds.
struct UnitTimes {
  double multiply_add;
  double operand_read;  ///< Of a word, from local memory or the nearest cache.
  double global_read;   ///< Of a word that the work-group has not read yet.
  double partial_sum;   ///< To add one within a work-group.
  double split_result;  ///< To write one to memory, and add it in a second kernel.
  double memory_latency;
  double launch;
};

struct Architecture {
  std::string_view name;

  /// Whether local memory is a faster memory of its own. Mesa denies that of all GPUs.
  std::optional<bool> has_fast_local_memory = std::nullopt;
  /// A compute unit is what runs a work-group. The maker's driver counts so many for each.
  int reported_units = 1;
  int subgroup_size;
  /// In words: those that a work-item may use without spilling or running alone, and all of a unit.
  int item_registers;
  int unit_registers;

  UnitTimes times;
  /// How much slower than estimated a tiling is if it stages its operands in local memory that is
  /// not fast, or does not in one that is.
  double other_family_slowness;
  /// How many half multiply-adds take the time of one in float32.
  double half_speedup;
  /// Whether two halves share a register, as they lie in memory.
  bool packs_halves = true;
  /// Whether the compiler turns a plain sum of four products of bytes into one instruction.
  bool finds_dot_products = false;
  /// How many float multiply-adds take the time of one in 32-bit integers.
  double integer_slowness = 1;
  /// How long a kernel takes that reads its operands from images, over one that reads buffers.
  double image_slowness = 1.05;

  /// After how many launches a queue is flushed, so that the device starts. 0 for never.
  int launches_between_flushes = 16;
  /// Whether a buffer over the host's memory is that memory. Others copy it both ways.
  bool uses_host_memory_in_place = false;
  /// Whether kernels run in larger work-groups than CL_KERNEL_WORK_GROUP_SIZE admits.
  bool understates_kernel_limits = false;
  /// Whether treadle's tests have run on it. On others, each variant must prove itself first.
  bool is_tested = false;

  bool has_few_registers() const { return item_registers < 192; }
};

extern const Architecture kNvidia;
extern const Architecture kMaliBifrost;
extern const Architecture kMaliValhall;
extern const Architecture kAdreno;
extern const Architecture kIntelGen9;
extern const Architecture kIntelXe;
extern const Architecture kAmdVega;
extern const Architecture kAmdRdna;
extern const Architecture kUnknownGpu;
extern const Architecture kProcessor;

/// That of a GPU, from CL_DEVICE_VENDOR and CL_DEVICE_NAME, under its maker's driver or Mesa.
const Architecture& recognize_gpu(std::string_view vendor, std::string_view name);

}  // namespace treadle::opencl
