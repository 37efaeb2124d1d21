#include "ir/ops/nn/activation.h"

#include <numbers>

namespace treadle::ir {

Value relu(const Value& x) { return maximum(x, 0); }

Value leaky_relu(const Value& x, const Operand& slope) { return select(less(x, 0), x * slope, x); }

Value elu(const Value& x, double alpha) {
  return select(less(x, 0), elementwise(ScalarOp::expm1, {x}) * alpha, x);
}

Value celu(const Value& x, double alpha) {
  return relu(x) + minimum(elementwise(ScalarOp::expm1, {x / alpha}) * alpha, 0);
}

Value hard_sigmoid(const Value& x, double alpha, double beta) {
  return clamp(x * alpha + beta, 0, 1);
}

Value hard_swish(const Value& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }

// log(1 + exp(x)), in a form that cannot overflow.
Value softplus(const Value& x) { return relu(x) + elementwise(ScalarOp::log1p, {exp(-abs(x))}); }

Value softsign(const Value& x) { return x / (abs(x) + 1); }

Value gelu(const Value& x) {
  return x * 0.5 * (elementwise(ScalarOp::erf, {x * (1 / std::numbers::sqrt2)}) + 1);
}

// (1 + tanh(y)) / 2 is sigmoid(2 y).
Value gelu_tanh(const Value& x) {
  constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * kScale) + kScale));
}

}  // namespace treadle::ir
