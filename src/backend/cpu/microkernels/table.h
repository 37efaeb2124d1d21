// All the kernels, for the instruction set that is being compiled.
#pragma once

#include "backend/cpu/microkernels/attention.h"
#include "backend/cpu/microkernels/axis_ops.h"
#include "backend/cpu/microkernels/boxes.h"
#include "backend/cpu/microkernels/copy.h"
#include "backend/cpu/microkernels/double_gemm.h"
#include "backend/cpu/microkernels/extremes.h"
#include "backend/cpu/microkernels/float_gemm.h"
#include "backend/cpu/microkernels/float_window.h"
#include "backend/cpu/microkernels/map.h"
#include "backend/cpu/microkernels/narrow_gemm.h"
#include "backend/cpu/microkernels/winograd.h"

namespace treadle::cpu::HWY_NAMESPACE {

inline constexpr Kernels kKernels = {.lanes = kLanes,
                                     .max_panel_vectors = kMaxPanelVectors,
                                     .tile_rows = max_tile_rows<FloatArithmetic>,
                                     .multiply = multiply_panel<FloatArithmetic>,
                                     .multiply_row = multiply_row,
                                     .multiply_column = multiply_column,
                                     .winograd = find_winograd,
                                     .depthwise = find_depthwise,
                                     .pool = find_pool,
                                     .map = find_map,
                                     .idiom = find_idiom_kernel,
                                     .copy = find_copy,
                                     .reduce = reduce_lines,
                                     .running_sums = sum_lines_so_far,
                                     .softmax = softmax_lines,
                                     .normalize = normalize_lines,
                                     .blend = blend_entries,
                                     .extremes = find_extremes,
                                     .is_hidden = is_hidden,
                                     .multiply_doubles = multiply_doubles,
                                     .advance_softmax = advance_softmax,
                                     .attend = attend,
                                     .narrow = find_narrow,
                                     .widen_halves = widen_halves,
                                     .round_to_halves = round_to_halves};

}  // namespace treadle::cpu::HWY_NAMESPACE
