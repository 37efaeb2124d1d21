// The kernels for every processor that the rest of the library runs on.
#include "backend/cpu/microkernels/neon/half_gemm.h"
#include "backend/cpu/microkernels/table.h"
#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {

const Kernels& baseline_kernels() { return HWY_NAMESPACE::kKernels; }

#ifdef __aarch64__
const HalfKernels kNeonHalves = {HWY_NAMESPACE::round_rows_to_halves,
                                 HWY_NAMESPACE::multiply_halves};
#endif

}  // namespace treadle::cpu
