// The kernels for 8-bit integers with AVX2, and with AVX-VNNI too.
#ifdef __x86_64__

#define HWY_BASELINE_TARGETS HWY_AVX2
#include "backend/cpu/microkernels/integers/integer_table.h"
#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {

using namespace HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

const IntegerKernels kAvx2Integers =
    with_rounding<ShortSums>(integer_kernels<DotOfPairs>(&kMultiplier<DotOfSmallBytes>));
const IntegerKernels kAvxVnniIntegers = with_rounding<WordSums>(integer_kernels<DotOfBytes>());

}  // namespace treadle::cpu

#endif
