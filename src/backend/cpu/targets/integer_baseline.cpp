// The kernels for 8-bit integers on every processor, and on Arm for those with `sdot` or `smmla`
// too.
#include "backend/cpu/microkernels/integers/integer_table.h"
#include "backend/cpu/microkernels/neon/byte_gemm.h"
#include "backend/cpu/microkernels/neon/dot_window.h"
#include "backend/cpu/targets/targets.h"

namespace treadle::cpu {

using namespace HWY_NAMESPACE;  // NOLINT(google-build-using-namespace)

#ifdef __aarch64__
namespace {

template <typename Dot>
constexpr IntegerKernels neon_kernels() {
  IntegerKernels kernels = integer_kernels<Dot>();
  kernels.multiplier.multiply = multiply_on_neon<Dot>;
  if (std::is_base_of_v<DotOfBytes, Dot>) kernels.depthwise = find_dot_depthwise;
  return kernels;
}

}  // namespace

const IntegerKernels kBaselineIntegers = neon_kernels<DotOfPairs>();
const IntegerKernels kNeonDotIntegers = with_rounding<WordSums>(neon_kernels<DotOfBytes>());
const IntegerKernels kNeonMatrixIntegers = with_rounding<WordSums>(neon_kernels<DotOfSquares>());
#else
const IntegerKernels kBaselineIntegers = integer_kernels<DotOfPairs>();
#endif

}  // namespace treadle::cpu
