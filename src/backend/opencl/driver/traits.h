// The one description of a device from which kernels are generated.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "backend/opencl/driver/architectures.h"

namespace treadle::opencl {

/// The way to write the sum of four products of bytes. dot_sums.cl has each.
enum class DotProduct : std::uint8_t { none, plain, khronos, arm, arm_accumulating };

inline constexpr int kFixedSubgroupSize = 8;

/// Whose extension gives kernels the functions of subgroups.
enum class Subgroups : std::uint8_t { none, khronos, intel };

struct Traits {
  const Architecture* architecture = &kUnknownGpu;
  int64_t compute_units = 1;
  int64_t max_work_items = 1;  ///< In one work-group.
  int64_t local_memory_bytes = 0;
  int64_t max_buffer_bytes = INT64_MAX;
  /// Whether local memory is a faster memory of its own. On Mali and on CPUs it is not.
  bool has_fast_local_memory = false;
  bool has_float64 = false;
  bool has_half_arithmetic = false;
  DotProduct dot_product = DotProduct::none;
  Subgroups subgroups = Subgroups::none;
  /// Whether a kernel can ask for subgroups of kFixedSubgroupSize neighbouring work-items.
  bool can_fix_subgroups = false;
  bool can_divide_exactly = false;
  bool has_denormals = false;
  bool shares_host_memory = false;
  /// Whether it has Arm's way to use the host's memory in place.
  bool imports_host_memory = false;
  /// Whether it can record launches and submit them together, and gains by that.
  bool has_command_buffers = false;
  /// Whether kernels may use the instructions of ptx.cl.
  bool has_tensor_cores = false;
  /// The most pixels along either side of an image; 0 if it has no images.
  int64_t max_image_side = 0;
  /// The same for an image of one row that lies over a buffer.
  int64_t max_image_buffer_pixels = 0;
  /// The most buffers that a chain may take. It is 0 unless one work-group can wait for another,
  /// and then sees what that has written. OpenCL promises neither, but NVIDIA does.
  size_t max_chain_buffers = 0;

  /// What a launch is planned to take at most, since a GPU's driver kills those that take too long.
  double max_launch_nanoseconds = INFINITY;
  /// What the whole device takes for an operation of a large product. Until that is measured, it is
  /// a guess on the slow side.
  double operation_nanoseconds = 1;

  const UnitTimes& times() const { return architecture->times; }
};

}  // namespace treadle::opencl
