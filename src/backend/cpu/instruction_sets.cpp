#include "backend/cpu/instruction_sets.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {
namespace {

template <const Kernels& (*kFloats)(), const IntegerKernels* kIntegers>
InstructionSet joined(std::string_view name) {
  static const Kernels kKernels = [] {
    Kernels kernels = kFloats();
    kernels.integers = kIntegers;
    return kernels;
  }();
  return {name, &kKernels};
}

}  // namespace

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These also ask whether the operating system saves the wide registers.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (has_avx512 && __builtin_cpu_supports("avx512vnni")) {
    sets.push_back(joined<avx512_kernels, &kVnniIntegers>("avx512_vnni"));
  }
  if (has_avx512) sets.push_back(joined<avx512_kernels, &kAvx512Integers>("avx512"));
  if (has_avx2) sets.push_back(joined<avx2_kernels, &kAvx2Integers>("avx2"));
#elif defined(__aarch64__) && defined(__linux__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) {
    sets.push_back(joined<baseline_kernels, &kNeonDotIntegers>("neon_dot"));
  }
#endif
#ifdef __ARM_NEON
  sets.push_back(joined<baseline_kernels, &kBaselineIntegers>("neon"));
#else
  sets.push_back(joined<baseline_kernels, &kBaselineIntegers>("portable"));
#endif
  return sets;
}

}  // namespace treadle::cpu
