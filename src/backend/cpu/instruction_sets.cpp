#include "backend/cpu/instruction_sets.h"

#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These also ask whether the operating system saves the wide registers.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (has_avx2 && has_avx512) sets.push_back({"avx512", &avx512_kernels()});
  if (has_avx2) sets.push_back({"avx2", &avx2_kernels()});
#endif
#ifdef __ARM_NEON
  sets.push_back({"neon", &baseline_kernels()});
#else
  sets.push_back({"portable", &baseline_kernels()});
#endif
  return sets;
}

}  // namespace treadle::cpu
