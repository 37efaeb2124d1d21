#include "platform/cpu_info.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <fstream>

namespace treadle {
namespace {

std::string processor_name() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; getline(lines, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

CpuInfo read_cpu_info() {
  CpuInfo info{.name = processor_name(),
               .level2_cache_bytes = std::max<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 0)};
#if defined(__x86_64__)
  // These also ask whether the operating system saves the wide registers.
  info.has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  info.has_avx512 = info.has_avx2 && __builtin_cpu_supports("avx512f") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw");
  info.has_avx512_vnni = info.has_avx512 && __builtin_cpu_supports("avx512vnni");
  // Clang 14's built-in knows neither AMX nor AVX-VNNI.
  constexpr unsigned kTileAndInt8 = 3U << 24U;
  std::array<unsigned, 4> leaf = {};
  __get_cpuid_count(7, 0, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  info.has_amx = info.has_avx512_vnni && (leaf[3] & kTileAndInt8) == kTileAndInt8;
  constexpr unsigned kAvxVnni = 1U << 4U;
  __get_cpuid_count(7, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  info.has_avx_vnni = info.has_avx2 && (leaf[0] & kAvxVnni) != 0;
#elif defined(__aarch64__)
  info.has_neon_dot = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  info.has_neon_i8mm = info.has_neon_dot && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
  info.has_neon_halves = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0;
#endif
  return info;
}

}  // namespace

const CpuInfo& cpu_info() {
  static const CpuInfo kInfo = read_cpu_info();
  return kInfo;
}

bool acquire_tile_registers() {
#ifdef __x86_64__
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;
  static const bool kIsGranted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return kIsGranted;
#else
  return false;
#endif
}

}  // namespace treadle
