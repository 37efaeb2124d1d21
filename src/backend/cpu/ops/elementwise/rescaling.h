// The epilogue of an 8-bit gemm or window: dequantising or requantising its int32 sums.
#pragma once

#include <memory>
#include <optional>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/elementwise/epilogue.h"
#include "backend/cpu/ops/elementwise/table.h"

namespace treadle::cpu {

/// Rows and columns are as in an Expression.
class Rescaling {
 public:
  /// Whether all of a Formula whose result is no float fits a Rescale and a table. Any other one
  /// suits.
  static bool suits(const Formula& formula);

  Rescaling(const Kernels& kernels, Formula formula);

  /// For the kernel whose sums start at this row and column.
  Rescale at(const Frame& frame, int64_t row, int64_t column) const;

  /// Does the rest, to what a kernel has just stored.
  void complete(const Frame& frame, Range rows, Range columns) const {
    if (floats_) floats_->complete(frame, rows, columns);
    if (table_) look_up(frame, rows, columns);
  }

  Size cycles() const { return floats_ ? cycles_ + floats_->cycles() : cycles_; }

 private:
  /// A number, or else floats in memory.
  struct Coefficient {
    float number;
    std::optional<Address> address = std::nullopt;
    bool repeats = true;

    bool take(const Formula& formula, const Term& term);
    PerColumn at(const Frame& frame, int64_t column) const;
  };

  /// Takes from `formula` as much as a Rescale can do.
  explicit Rescaling(Formula& formula);
  void take_quantization(Formula& formula);
  void look_up(const Frame& frame, Range rows, Range columns) const;

  Address output_;
  DataType dtype_;
  Dim stride_;
  Size cycles_ = 0;
  Coefficient offset_{0};
  Coefficient scale_{1};
  Bounds bounds_;
  std::int32_t zero_point_ = 0;
  std::optional<DataType> quantized_;  ///< The type of the cast to bytes, if that was taken.
  std::optional<Epilogue> floats_;
  std::shared_ptr<const ByteTable> table_;
};

}  // namespace treadle::cpu
