// A function from bytes to bytes is computed for all 256 of them once, and then only looked up.
#pragma once

#include <array>
#include <cstdint>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/elementwise/formula.h"

namespace treadle::cpu {

class ByteTable {
 public:
  /// Each operand of the Formula stands for the same byte, of that type.
  ByteTable(const Kernels& kernels, Formula formula, DataType input);

  /// The output may be the input.
  void look_up(const std::uint8_t* input, std::uint8_t* output, int64_t count) const {
    look_up_({entries_.data(), input, output, count});
  }

 private:
  static constexpr int64_t kEntries = 256;

  std::array<std::uint8_t, kEntries> entries_ = {};
  decltype(IntegerKernels::look_up) look_up_;
};

}  // namespace treadle::cpu
