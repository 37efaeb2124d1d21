#include "backend/cpu/ops/elementwise/rescaling.h"

#include <cmath>

#include "backend/cpu/ops/bytes.h"

namespace treadle::cpu {

using ir::ScalarOp;

bool Rescaling::suits(const Formula& formula) {
  if (formula.dtype == DataType::float32 || formula.is_identity()) return true;
  if (!is_bytes(formula.dtype)) return false;
  Formula rest = formula;
  const Rescaling taken(rest);
  return rest.is_identity() || (taken.quantized_ && rest.reads_only_first());
}

Rescaling::Rescaling(Formula& formula)
    : output_(formula.output), dtype_(formula.dtype), stride_(formula.row_stride()) {
  // In a longer Formula, a cast of the sums is one to bytes, which must stay.
  if (dtype_ == DataType::float32 && formula.terms.size() == 2) formula.take_first(ScalarOp::cast);
  formula.take_first(ScalarOp::add, [&](const Term& x) { return offset_.take(formula, x); });
  formula.take_first(ScalarOp::multiply, [&](const Term& x) { return scale_.take(formula, x); });
  if (is_bytes(dtype_)) take_quantization(formula);
}

Rescaling::Rescaling(const Kernels& kernels, Formula formula) : Rescaling(formula) {
  constexpr int64_t kCyclesPerVector = 5;
  cycles_ = element_count(formula.shape) * kCyclesPerVector / kernels.lanes;
  if (dtype_ == DataType::float32) {
    floats_.emplace(kernels, std::move(formula));
  } else if (!formula.is_identity()) {
    table_ = std::make_shared<ByteTable>(kernels, std::move(formula), quantized_.value());
  }
}

void Rescaling::take_quantization(Formula& formula) {
  bounds_ = Bounds::take_from(formula);
  const auto take_zero_point = [&](const Term& x) {
    const bool suits = x.kind == Term::Kind::number && std::abs(x.number) <= kFarthestZeroPoint &&
                       x.number == std::round(x.number);
    if (suits) zero_point_ = static_cast<std::int32_t>(x.number);
    return suits;
  };
  const auto is_cast_to_bytes = [](const Term& x) { return arity_of(x) == 1 && is_bytes(x.dtype); };
  const auto cast = std::ranges::find_if(formula.terms, is_cast_to_bytes);
  const DataType bytes = cast != formula.terms.end() ? cast->dtype : dtype_;
  if (formula.take_first(ScalarOp::round)) {
    formula.take_first(ScalarOp::add, take_zero_point);
    if (formula.take_first(ScalarOp::cast)) quantized_ = bytes;
  }
  bounds_ = {saturated(bounds_.low, bytes, zero_point_),
             saturated(bounds_.high, bytes, zero_point_)};
}

void Rescaling::look_up(const Frame& frame, Range rows, Range columns) const {
  const int64_t stride = frame[stride_];
  const int64_t together = columns.size() == stride ? rows.size() : 1;
  for (int64_t row = rows.first; row < rows.end; row += together) {
    auto* bytes = frame.at<std::uint8_t>(output_, row * stride + columns.first);
    table_->look_up(bytes, bytes, together * columns.size());
  }
}

Rescale Rescaling::at(const Frame& frame, int64_t row, int64_t column) const {
  const auto form = floats_ ? Rescale::Form::floats
                            : (is_bytes(dtype_) ? Rescale::Form::bytes : Rescale::Form::sums);
  return {form,
          offset_.at(frame, column),
          scale_.at(frame, column),
          floats_ ? floats_->finish(frame, row, column)
                  : Finish{.low = bounds_.low, .high = bounds_.high},
          zero_point_,
          frame.at(output_, row * frame[stride_] + column, size_of(dtype_)),
          frame[stride_]};
}

bool Rescaling::Coefficient::take(const Formula& formula, const Term& term) {
  if (term.kind == Term::Kind::number) {
    number = term.number;
    return true;
  }
  const std::optional<Formula::Strides> strides = formula.float_matrix(term);
  if (!strides || strides->row != 0 || (strides->column != 0 && strides->column != 1)) return false;
  address = formula.operands[term.operand].address;
  repeats = strides->column == 0;
  return true;
}

PerColumn Rescaling::Coefficient::at(const Frame& frame, int64_t column) const {
  return {address ? frame.at(*address, repeats ? 0 : column) : &number, repeats};
}

}  // namespace treadle::cpu
