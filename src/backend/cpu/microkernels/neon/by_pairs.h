// The steps of the matrix kernel with Arm's `smmla`, which adds the product of 2x8 and 8x2 bytes to
// 2x2 sums: twice the work of an `sdot`. Its panel has two words of each column side by side.
#pragma once

#include "backend/cpu/microkernels/neon/by_lane.h"

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

#if HWY_ARCH_ARM_A64

/// Turns the sums of two rows and four columns into two squares of 2x2, or those back.
template <typename Register>
HWY_INLINE void swap_rows_and_squares(Register& first, Register& second) {
  const hn::DFromV<Register> words;
  const Register left = hn::ConcatLowerLower(words, second, first);
  second = hn::ConcatUpperUpper(words, second, first);
  first = left;
}

/// Adds `pairs` times two steps of K, from `index` on. An odd last row is its own partner.
template <typename Arithmetic, size_t kRows, size_t kVectors, typename Element>
HWY_INLINE void add_by_pairs(
    std::array<std::array<typename Arithmetic::Register, kRows>, kVectors>& sums,
    const std::array<const Element*, kRows>& rows, int64_t index, int64_t pairs,
    const Element* panel) {
  using Register = typename Arithmetic::Register;
  constexpr int kRowPairs = (kRows + 1) / 2;
  constexpr int kLoads = 2 * kVectors;
  const auto partner = [](size_t pair) { return std::min(2 * pair + 1, kRows - 1); };
  const auto for_each_pair = [](const auto& visit) TREADLE_INLINED {
    for_each_constant<kVectors * kRowPairs>(
        [&](auto at) TREADLE_INLINED { visit(at / kRowPairs, at % kRowPairs); });
  };

  std::array<std::array<Register, kRowPairs>, kLoads> squares;
  for_each_pair([&](size_t vector, size_t pair) TREADLE_INLINED {
    squares[2 * vector][pair] = sums[vector][2 * pair];
    squares[2 * vector + 1][pair] = sums[vector][partner(pair)];
    swap_rows_and_squares(squares[2 * vector][pair], squares[2 * vector + 1][pair]);
  });
  for (const int64_t end = index + 2 * pairs; index != end; index += 2, panel += kLoads * kLanes) {
    std::array<Register, kRowPairs> lhs;
    std::array<Register, 2> rhs;
    load_in_order<4>(rhs[0], panel);
    for_each_constant<kRowPairs>([&](auto pair) TREADLE_INLINED {
      const hn::Half<hn::DFromV<Register>> two;
      lhs[pair] = hn::Combine(hn::DFromV<Register>(), hn::LoadU(two, rows[partner(pair)] + index),
                              hn::LoadU(two, rows[2 * pair] + index));
    });
    for_each_constant<kLoads>([&](auto load) TREADLE_INLINED {
      if constexpr (load + 1 < kLoads) {
        load_in_order<4>(rhs[(load + 1) % 2], panel + (load + 1) * kLanes);
      }
      for_each_constant<kRowPairs>([&](auto pair) TREADLE_INLINED {
        Arithmetic::add_square(squares[load][pair], lhs[pair], rhs[load % 2]);
      });
    });
  }
  for_each_pair([&](size_t vector, size_t pair) TREADLE_INLINED {
    swap_rows_and_squares(squares[2 * vector][pair], squares[2 * vector + 1][pair]);
    sums[vector][partner(pair)] = squares[2 * vector + 1][pair];
    sums[vector][2 * pair] = squares[2 * vector][pair];
  });
}

#else

/// No other processor's Arithmetic asks for it.
template <typename Arithmetic, typename... Arguments>
void add_by_pairs(const Arguments&...) = delete;

#endif

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
