// All the kernels for 8-bit integers, for the instruction set that is being compiled.
#pragma once

#include "backend/cpu/microkernels/integers/integer_gemm.h"
#include "backend/cpu/microkernels/integers/integer_window.h"
#include "backend/cpu/microkernels/integers/rounded_gemm.h"

namespace treadle::cpu::HWY_NAMESPACE {

template <typename Dot>
constexpr IntegerKernels integer_kernels(const IntegerMultiplier* for_small_weights = nullptr) {
  return {.multiplier = kMultiplier<Dot>,
          .for_small_weights = for_small_weights,
          .depthwise = find_integer_depthwise,
          .max_pool = find_integer_max_pool,
          .to_floats = find_to_floats,
          .from_floats = find_from_floats,
          .look_up = look_up,
          .add = add_bytes};
}

}  // namespace treadle::cpu::HWY_NAMESPACE
