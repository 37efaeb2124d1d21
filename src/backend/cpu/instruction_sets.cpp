#include "backend/cpu/instruction_sets.h"

#include "backend/cpu/targets/targets.h"
#include "platform/cpu_info.h"

namespace treadle::cpu {
namespace {

template <const Kernels& (*kFloats)(), const IntegerKernels* kIntegers>
InstructionSet joined(std::string_view name) {
  static const Kernels kKernels = [] {
    Kernels kernels = kFloats();
    kernels.integers = kIntegers;
#ifdef __aarch64__
    if (cpu_info().has_neon_halves) kernels.halves = &kNeonHalves;
#endif
    return kernels;
  }();
  return {name, &kKernels};
}

}  // namespace

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
  [[maybe_unused]] const CpuInfo& cpu = cpu_info();
#if defined(__x86_64__)
  if (cpu.has_amx) sets.push_back(joined<avx512_kernels, &kAmxIntegers>("amx"));
  if (cpu.has_avx512_vnni) {
    sets.push_back(joined<avx512_kernels, &kVnniIntegers>("avx512_vnni"));
  }
  if (cpu.has_avx512) sets.push_back(joined<avx512_kernels, &kAvx512Integers>("avx512"));
  if (cpu.has_avx_vnni) sets.push_back(joined<avx2_kernels, &kAvxVnniIntegers>("avx_vnni"));
  if (cpu.has_avx2) sets.push_back(joined<avx2_kernels, &kAvx2Integers>("avx2"));
#elif defined(__aarch64__)
  if (cpu.has_neon_i8mm) {
    sets.push_back(joined<baseline_kernels, &kNeonMatrixIntegers>("neon_i8mm"));
  }
  if (cpu.has_neon_dot) {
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
