#include "backend/cpu/steps/epilogue.h"

#include <cmath>

#include "base/strided_loop.h"

namespace treadle::cpu {
namespace {

/// The term that reads term `index`, if there is just one and it does so once.
std::optional<size_t> only_reader(const std::vector<Term>& terms, size_t index) {
  std::optional<size_t> reader;
  for (size_t later = index + 1; later < terms.size(); ++later) {
    for (int at = 0; at < arity_of(terms[later]); ++at) {
      if (terms[later].arguments.at(at) != index) continue;
      if (reader) return std::nullopt;
      reader = later;
    }
  }
  return reader;
}

}  // namespace

Epilogue::Epilogue(const Kernels& kernels, Formula formula)
    : output_(formula.output), columns_(formula.shape.back()) {
  std::vector<Term>& terms = formula.terms;
  size_t stored = 0;  // The term whose value the kernel stores.
  while (const std::optional<size_t> reader = only_reader(terms, stored)) {
    const Term& term = terms[*reader];
    const Term& other = terms[term.arguments.at(term.arguments[0] == stored ? 1 : 0)];
    if (arity_of(term) != 2 || !absorb(formula, term.op, other)) break;
    stored = *reader;
    terms[stored] = terms[0];
  }
  if (stored + 1 < terms.size()) rest_.emplace(kernels, formula);
}

bool Epilogue::absorb(const Formula& formula, ir::ScalarOp op, const Term& other) {
  if (high_ != kInfinity) return false;  // Nothing comes after that in a Finish.
  const bool is_number = other.kind == Term::Kind::number && !std::isnan(other.number);
  if (op == ir::ScalarOp::minimum && is_number) {
    high_ = other.number;
    return true;
  }
  if (low_ != -kInfinity) return false;
  if (op == ir::ScalarOp::maximum && is_number) {
    low_ = other.number;
    return true;
  }
  return op == ir::ScalarOp::add && other.kind == Term::Kind::operand &&
         absorb_addend(formula.shape, formula.operands[other.operand]);
}

bool Epilogue::absorb_addend(const Shape& shape, const Formula::Operand& operand) {
  const StridedLoop rows = simplified(
      {{shape.begin(), shape.end() - 1}, {{operand.strides.begin(), operand.strides.end() - 1}}});
  if (addend_ || rows.shape.size() > 1 || (columns_ > 1 && operand.strides.back() != 1)) {
    return false;
  }
  addend_stride_ = rows.strides[0][0];
  (addend_stride_ == 0 && !bias_ ? bias_ : addend_) = operand.address;
  return true;
}

Finish Epilogue::finish(const Frame& frame, int64_t row, int64_t column) const {
  return {bias_ ? frame.at(*bias_, column) : nullptr,
          addend_ ? frame.at(*addend_, row * addend_stride_ + column) : nullptr, addend_stride_,
          low_, high_};
}

}  // namespace treadle::cpu
