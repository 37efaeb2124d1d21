#include "import/onnx/named_activation.h"

#include "base/error.h"
#include "base/text.h"
#include "ir/ops/activation.h"

namespace treadle::onnx {
namespace {

double take(std::deque<double>& list, double fallback) {
  if (list.empty()) return fallback;
  const double first = list.front();
  list.pop_front();
  return first;
}

}  // namespace

ir::Activation named_activation(std::string_view name, std::deque<double>& alphas,
                                std::deque<double>& betas) {
  using ir::Value;
  const std::string key = lower_case(std::string(name));
  if (key == "relu") return ir::relu;
  if (key == "tanh") return ir::tanh;
  if (key == "sigmoid") return ir::sigmoid;
  if (key == "softsign") return ir::softsign;
  if (key == "softplus") return ir::softplus;
  if (key == "elu") return [a = take(alphas, 1)](const Value& x) { return elu(x, a); };
  if (key == "leakyrelu")
    return [a = take(alphas, 0.01)](const Value& x) { return leaky_relu(x, a); };
  if (key == "thresholdedrelu") {
    return [a = take(alphas, 1)](const Value& x) { return select(greater(x, a), x, 0); };
  }
  const bool is_hard_sigmoid = key == "hardsigmoid";
  const double a = take(alphas, is_hard_sigmoid ? 0.2 : 1);
  const double b = take(betas, is_hard_sigmoid ? 0.5 : key == "affine" ? 0 : 1);
  if (is_hard_sigmoid) return [=](const Value& x) { return hard_sigmoid(x, a, b); };
  if (key == "affine") return [=](const Value& x) { return x * a + b; };
  if (key == "scaledtanh") return [=](const Value& x) { return tanh(x * b) * a; };
  if (key == "clip") return [=](const Value& x) { return clamp(x, a, b); };
  fail(ErrorCode::unsupported, "the activation '{}' is not supported", name);
}

}  // namespace treadle::onnx
