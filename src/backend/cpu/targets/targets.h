// The kernels as compiled for each instruction set.
//
// Highway marks each kernel with its instruction set, and no file is compiled with -m flags. So the
// linker cannot give everyone a copy of some inline function that only new processors can run.
#pragma once

#include "backend/cpu/microkernels/half_kernels.h"
#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/microkernels/kernels.h"

namespace treadle::cpu {

// The tables for floats still lack their `integers` and `halves`.

#ifdef __x86_64__
const Kernels& avx512_kernels();
const Kernels& avx2_kernels();
extern const IntegerKernels kAmxIntegers;
extern const IntegerKernels kVnniIntegers;
extern const IntegerKernels kAvx512Integers;
extern const IntegerKernels kAvxVnniIntegers;
extern const IntegerKernels kAvx2Integers;
#elif defined(__aarch64__)
extern const IntegerKernels kNeonDotIntegers;
extern const IntegerKernels kNeonMatrixIntegers;
extern const HalfKernels kNeonHalves;
#endif

/// For whatever the compiler may assume: NEON on 64-bit Arm, and at worst plain C++.
const Kernels& baseline_kernels();
extern const IntegerKernels kBaselineIntegers;

}  // namespace treadle::cpu
