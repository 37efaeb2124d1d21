// The kernels for 8-bit integers with AVX-512.
#ifdef __x86_64__

#define HWY_BASELINE_TARGETS HWY_AVX3
#include "backend/cpu/microkernels/integers/amx_gemm.h"
#include "backend/cpu/microkernels/integers/integer_table.h"
#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {

using namespace HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

const IntegerKernels kAvx512Integers =
    with_rounding<ShortSums>(integer_kernels<DotOfPairs>(&kMultiplier<DotOfSmallBytes>));
const IntegerKernels kVnniIntegers = with_rounding<WordSums>(integer_kernels<DotOfBytes>());
const IntegerKernels kAmxIntegers = [] {
  IntegerKernels kernels = with_rounding<WordSums>(integer_kernels<DotOfBytes>());
  kernels.multiplier.tile_rows = amx_tile_rows;
  kernels.multiplier.multiply = multiply_panel_with_amx;
  return kernels;
}();

}  // namespace treadle::cpu

#endif
