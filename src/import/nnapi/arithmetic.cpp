// Functions of each element, products, reductions and normalisations along an axis.
#include "ir/ops/arithmetic.h"

#include <array>

#include "core/error.h"
#include "import/nnapi/operations.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/activation.h"
#include "ir/ops/nn/window.h"
#include "ir/ops/reduction.h"

namespace treadle::nnapi {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

template <ScalarOp kOp>
Results unary(const Call& in) {
  return elementwise(kOp, {in[0]});
}

template <auto kFunction>
Results of_one(const Call& in) {
  return kFunction(in[0]);
}

template <auto kFunction>
Results of_two(const Call& in) {
  return kFunction(in[0], in[1]);
}

template <ScalarOp kOp>
Results scalar_of_two(const Call& in) {
  return binary(kOp, in[0], in[1]);
}

template <ScalarOp kOp>
Results fused(const Call& in) {
  return in.fuse(2, binary(kOp, in[0], in[1]));
}

/// An integer divided by zero is not defined, but must not fail the run. Android gives zero.
Results quotient(const Call& in) {
  if (is_float(in[0].dtype())) return in.fuse(2, in[0] / in[1]);
  const Value is_zero = equal(in[1], 0);
  return in.fuse(2, select(is_zero, 0, floor_divide(in[0], select(is_zero, 1, in[1]))));
}

/// Storing it does the work.
Results unchanged(const Call& in) { return in[0]; }

/// It ignores scales, and saturates where a cast between integers would wrap.
Results converted(const Call& in) {
  const bool narrows = in[0].dtype() == DataType::int32 && in.outputs[0].dtype == DataType::uint8;
  return narrows ? clamp(in[0], 0, 255) : in[0];
}

Results fully_connected(const Call& in) {
  require(in[0].rank() >= 2 && in[1].rank() == 2 && in[1].size(1) > 0,
          "its input and its weights should be matrices");
  const Size features = in[1].size(1);
  const Value rows = reshape(in[0], {in[0].size() / features, features});
  return in.fuse(3, linear(rows, in[1], reshape(in[2], {in[1].size(0)})));
}

Value reduce_along(const Call& in, const Value& x, std::optional<Reduction> reduction) {
  const Integers axes = distinct_axes(in[1].integers(), x.rank());
  const Value result = reduction ? reduce(x, *reduction, axes) : mean(x, axes);
  return in.integer(2) > 0 ? result : squeeze(result, axes);
}

template <Reduction kReduction>
Results reduced(const Call& in) {
  const bool is_truth = in[0].dtype() == DataType::boolean;
  return reduce_along(in, is_truth ? cast(in[0], DataType::int32) : in[0], kReduction);
}

template <bool kLargest>
Results extreme(const Call& in) {
  return squeeze(arg_extreme(in[0], in.integer(1), kLargest), {in.integer(1)});
}

template <bool kLogarithm>
Results softened(const Call& in) {
  return softmax(in[0] * in.real(1), in.integer_or(2, -1), kLogarithm);
}

Results unit_length(const Call& in) {
  constexpr double kLeastSquares = 1e-12;
  return to_unit_length(in[0], in.integer_or(1, -1), kLeastSquares);
}

Results local_normalization(const Call& in) {
  enum { kRadius = 1, kBias, kAlpha, kBeta, kAxis };
  const int64_t axis = in.integer_or(kAxis, -1);
  const int64_t radius = in.integer(kRadius);
  require(radius >= 0, "its radius is negative");
  const Value x = move_axis(in[0], axis, -1);
  const Value sums = sum_across_channels(square(x), radius, radius);
  return move_axis(local_response(x, sums, in.real(kBias), in.real(kAlpha), in.real(kBeta)), -1,
                   axis);
}

}  // namespace

std::span<const Operation> arithmetic_operations() {
  static constexpr auto kTable = std::to_array<Operation>({
      {"ABS", unary<ScalarOp::abs>},
      {"ADD", fused<ScalarOp::add>},
      {"ARGMAX", extreme<true>},
      {"ARGMIN", extreme<false>},
      {"BATCH_MATMUL",
       [](const Call& in) -> Results { return matmul(in[0], in[1], in.flag(2), in.flag(3)); }},
      {"CAST", converted, Elements::stored},
      {"DEQUANTIZE", unchanged},
      {"DIV", quotient},
      {"ELU", [](const Call& in) -> Results { return elu(in[0], in.real(1)); }},
      {"EQUAL", scalar_of_two<ScalarOp::equal>},
      {"EXP", unary<ScalarOp::exp>},
      {"FLOOR", unary<ScalarOp::floor>},
      {"FULLY_CONNECTED", fully_connected, Elements::biased},
      {"GREATER", of_two<ir::greater>},
      {"GREATER_EQUAL", of_two<ir::greater_equal>},
      {"HARD_SWISH", of_one<hard_swish>},
      {"L2_NORMALIZATION", unit_length},
      {"LESS", scalar_of_two<ScalarOp::less>},
      {"LESS_EQUAL", scalar_of_two<ScalarOp::less_equal>},
      {"LOCAL_RESPONSE_NORMALIZATION", local_normalization},
      {"LOG", unary<ScalarOp::log>},
      {"LOGICAL_AND", scalar_of_two<ScalarOp::bit_and>},
      {"LOGICAL_NOT", of_one<ir::logical_not>},
      {"LOGICAL_OR", scalar_of_two<ScalarOp::bit_or>},
      {"LOGISTIC", unary<ScalarOp::sigmoid>},
      {"LOG_SOFTMAX", softened<true>},
      {"MAXIMUM", scalar_of_two<ScalarOp::maximum>},
      {"MEAN", [](const Call& in) -> Results { return reduce_along(in, in[0], {}); }},
      {"MINIMUM", scalar_of_two<ScalarOp::minimum>},
      {"MUL", fused<ScalarOp::multiply>},
      {"NEG", unary<ScalarOp::negate>},
      {"NOT_EQUAL", of_two<not_equal>},
      {"POW", of_two<power>},
      {"PRELU", of_two<leaky_relu>},
      {"QUANTIZE", unchanged},
      {"REDUCE_ALL", reduced<Reduction::minimum>},
      {"REDUCE_ANY", reduced<Reduction::maximum>},
      {"REDUCE_MAX", reduced<Reduction::maximum>},
      {"REDUCE_MIN", reduced<Reduction::minimum>},
      {"REDUCE_PROD", reduced<Reduction::product>},
      {"REDUCE_SUM", reduced<Reduction::sum>},
      {"RELU", of_one<relu>},
      {"RELU1", [](const Call& in) -> Results { return clamp(in[0], -1, 1); }},
      {"RELU6", [](const Call& in) -> Results { return clamp(in[0], 0, 6); }},
      {"RSQRT", of_one<ir::rsqrt>},
      {"SELECT", [](const Call& in) -> Results { return select(in[0], in[1], in[2]); },
       Elements::moved},
      {"SIN", unary<ScalarOp::sin>},
      {"SOFTMAX", softened<false>},
      {"SQRT", unary<ScalarOp::sqrt>},
      {"SUB", fused<ScalarOp::subtract>},
      {"TANH", unary<ScalarOp::tanh>},
      {"TOPK_V2",
       [](const Call& in) -> Results { return top_k(in[0], -1, in[1].as_size(), true); }},
  });
  return kTable;
}

}  // namespace treadle::nnapi
