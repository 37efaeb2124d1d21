// What follows a product or a window: first what fits a Finish, in registers, then the rest.
#pragma once

#include <optional>

#include "backend/cpu/steps/expression.h"

namespace treadle::cpu {

/// Rows and columns are as in an Expression.
class Epilogue {
 public:
  Epilogue(const Kernels& kernels, Formula formula);

  int64_t columns() const { return columns_; }

  float* output(const Frame& frame, int64_t row, int64_t column) const {
    return frame.at(output_, row * columns_ + column);
  }

  /// For the kernel whose results start at this row and column.
  Finish finish(const Frame& frame, int64_t row, int64_t column) const;

  /// Does the rest, to results that a kernel has just stored.
  void complete(const Frame& frame, Range rows, Range columns) const {
    if (rest_) rest_->apply(frame, rows, columns);
  }

  int64_t cycles() const { return rest_ ? rest_->cycles() : 0; }

 private:
  bool absorb(const Formula& formula, ir::ScalarOp op, const Term& other);
  bool absorb_addend(const Shape& shape, const Formula::Operand& operand);

  Address output_;
  int64_t columns_;
  std::optional<Address> bias_;
  std::optional<Address> addend_;
  int64_t addend_stride_ = 0;
  float low_ = -kInfinity;
  float high_ = kInfinity;
  std::optional<Expression> rest_;
};

}  // namespace treadle::cpu
