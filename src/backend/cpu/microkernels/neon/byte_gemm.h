// The matrix kernel for 8-bit integers on NEON, where the results are bytes too. Its vectors are
// narrow, so at a small K the end of a tile costs as much as its products. Here all that the tiles
// of a panel share is prepared once, and their sums never leave the registers.
#pragma once

#include "backend/cpu/microkernels/integers/integer_gemm.h"
#include "backend/cpu/microkernels/neon/byte_rescale.h"

#if HWY_ARCH_ARM_A64

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

template <typename Dot, int kVectors>
struct ByteArithmetic : IntegerArithmetic<Dot> {
  struct Gemm : IntegerPanelGemm {
    explicit Gemm(const IntegerPanelGemm& gemm)
        : IntegerPanelGemm(gemm), rescale(gemm.destination.rescale, 0) {
      if constexpr (Dot::kEncoding != Encoding::centered) {
        const Correction& correction = destination.correction;
        for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED {
          const WordVector sums = hn::LoadU(kWords, correction.column_sums + vector * kLanes);
          corrections[vector] = hn::Mul(splat_word(-correction.lhs_zero), sums);
        });
      }
    }

    ByteRescale<kVectors> rescale;
    std::array<WordVector, kVectors> corrections;  ///< For the zero point of the lhs.
  };

  static HWY_INLINE WordVector start(const Gemm& gemm, int vector) {
    return Dot::kEncoding == Encoding::centered ? splat_word(0) : gemm.corrections[vector];
  }

  template <int kRows, int>
  static HWY_INLINE void store(Tile<WordVector, kRows, kVectors> sums, const Gemm& gemm,
                               int64_t first_row) {
    if (Dot::kEncoding != Encoding::centered && gemm.destination.correction.row_sums != nullptr) {
      correct_for_rhs<kRows>(sums, gemm.destination.correction, first_row);
    }
    // By columns first, since the registers hold only one's offsets and scales beside the sums.
    for_each_constant<kVectors>([&](auto vector) TREADLE_INLINED {
      std::array<WordVector, kRows>& column = sums[vector];
      for_each_constant<kRows>(
          [&](auto row) TREADLE_INLINED { column[row] = gemm.rescale.steps(column[row], vector); });
      for_each_constant<kRows>([&](auto row) TREADLE_INLINED { complete_here(column[row]); });
    });
    const ByteRescale<kVectors> rescale = gemm.rescale;  // No store can alias a local.
    const int64_t stride = gemm.destination.rescale.stride;
    auto* target = static_cast<std::uint8_t*>(gemm.destination.rescale.output) + first_row * stride;
    for_each_constant<kRows>([&](auto row) TREADLE_INLINED {
      typename ByteRescale<kVectors>::Line line;
      for_each_constant<kVectors>([&](auto at) TREADLE_INLINED { line[at] = sums[at][row]; });
      rescale.store(line, target + row * stride);
    });
  }

 private:
  /// GCC would else begin all columns at once, and spill.
  static HWY_INLINE void complete_here(WordVector& x) { asm volatile("" : "+w"(x.raw)); }

  template <int kRows>
  static HWY_INLINE void correct_for_rhs(Tile<WordVector, kRows, kVectors>& sums,
                                         const Correction& correction, int64_t first_row) {
    for_each_constant<kVectors * kRows>([&](auto at) TREADLE_INLINED {
      const WordVector zeros = hn::LoadU(kWords, correction.rhs_zeros + at % kVectors * kLanes);
      WordVector& x = sums[at % kVectors][at / kVectors];
      x = hn::Sub(x, hn::Mul(splat_word(correction.row_sums[first_row + at / kVectors]), zeros));
    });
  }
};

template <typename Dot, int kVectors = kMaxPanelVectors>
void multiply_on_neon(const IntegerPanelGemm& gemm) {
  if constexpr (kVectors == 1) {
    multiply_panel<IntegerArithmetic<Dot>>(gemm);
  } else if (gemm.columns == kVectors * kLanes &&
             gemm.destination.rescale.form == Rescale::Form::bytes) {
    using Arithmetic = ByteArithmetic<Dot, kVectors>;
    multiply_tiles<Arithmetic, kVectors>(typename Arithmetic::Gemm(gemm));
  } else {
    multiply_on_neon<Dot, kVectors - 1>(gemm);
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
