// What the matrix kernel in half precision takes. The rules of kernels.h hold.
#pragma once

#include <cstdint>

#include "backend/cpu/microkernels/kernels.h"

namespace treadle::cpu {

/// Some rows of floats, each made of spans, and the same rounded to halves.
struct HalfRows {
  const float* floats;
  std::span<const int64_t> row_offsets;
  std::span<const KSpan> k_spans;
  std::uint16_t* halves;  ///< [rows, k_size]
  int64_t k_size;         ///< The spans' total length, rounded up to HalfKernels::kSteps.
};

struct HalfPanelGemm {
  HalfRows lhs;
  const std::uint16_t* panel;  ///< [k_size, kPanelWidth], padded with zeros.
  int64_t columns;
  FloatDestination destination;
};

struct HalfKernels {
  static constexpr int64_t kPanelWidth = 16;
  static constexpr int kTileRows = 4;
  static constexpr int64_t kSteps = 8;

  /// So many terms are summed in a half, which is then added to a float32.
  static constexpr int64_t kMaxTerms = 32;

  /// Writes the halves, with zeros after each row's last span.
  void (*round_rows)(const HalfRows&);

  /// A row whose sums are not finite is computed again in float32, from the floats.
  void (*multiply)(const HalfPanelGemm&);
};

}  // namespace treadle::cpu
