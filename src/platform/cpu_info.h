// What the processor is, and which instructions it and the operating system allow.
#pragma once

#include <cstdint>
#include <string>

namespace treadle {

struct CpuInfo {
  std::string name;
  std::int64_t level2_cache_bytes = 0;  ///< Of one core. 0 if the system does not say.

  bool has_avx2 = false;  ///< With FMA, BMI and BMI2.
  bool has_avx_vnni = false;
  bool has_avx512 = false;  ///< F, VL, DQ and BW.
  bool has_avx512_vnni = false;
  bool has_amx = false;  ///< For 8-bit integers. See acquire_tile_registers.
  bool has_neon_dot = false;
  bool has_neon_i8mm = false;  ///< With the dot products.
  bool has_neon_halves = false;
};

/// It is looked up once.
const CpuInfo& cpu_info();

/// Asks Linux, once, for the use of AMX's registers, and returns whether it agreed. That enlarges
/// the process's signal frames, so it is asked only when a kernel needs them.
bool acquire_tile_registers();

}  // namespace treadle
