// Operators that work along axes: reductions, normalisations and sorting.
#include "ir/ops/reduction.h"

#include <algorithm>

#include "core/error.h"
#include "import/tflite/operators.h"
#include "import/tflite/stored_integers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/window.h"

namespace treadle::tflite {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

OperatorImporter reducing(const std::function<Value(const Value&, const Integers&)>& reducer) {
  return [=](OperatorReader& node) -> Composite {
    const bool keeps_axes = node.flag(0);
    return [=](const Arguments& in) {
      if (in[0].rank() == 0) return in[0];
      const Integers axes = distinct_axes(in[1].integers(), in[0].rank());
      const Value result = reducer(in[0], axes);
      return keeps_axes ? result : squeeze(result, axes);
    };
  };
}

OperatorImporter reducing(Reduction reduction) {
  return reducing([=](const Value& x, const Integers& axes) { return reduce(x, reduction, axes); });
}

OperatorImporter finding_extreme(bool largest) {
  return [=](OperatorReader& node) -> Composite {
    node.ignore({0});  // The type of the indices is that of its output.
    return [=](const Arguments& in) {
      const int64_t axis = in[1].integer();
      return squeeze(arg_extreme(in[0], axis, largest), {axis});
    };
  };
}

Composite import_cumsum(OperatorReader& node) {
  enum { kExclusive, kReverse };
  const bool exclusive = node.flag(kExclusive);
  const bool backwards = node.flag(kReverse);
  return [=](const Arguments& in) {
    return cumulative(in[0], Reduction::sum, in[1].integer(), exclusive, backwards);
  };
}

Composite import_softmax(OperatorReader& node) {
  const double beta = node.real(0);
  return [=](const Arguments& in) { return softmax(in[0] * beta, -1); };
}

Composite import_l2_normalization(OperatorReader& node) {
  static constexpr double kMinSquares = 1e-12;
  const Activation activation = node.activation(0);
  return [=](const Arguments& in) { return activation(to_unit_length(in[0], -1, kMinSquares)); };
}

Composite import_local_response_normalization(OperatorReader& node) {
  enum { kRadius, kBias, kAlpha, kBeta };
  const int64_t radius = node.integer(kRadius);
  const double bias = node.real(kBias);
  const double alpha = node.real(kAlpha);
  const double beta = node.real(kBeta);
  return [=](const Arguments& in) {
    const Value squares = sum_across_channels(in[0] * in[0], radius, radius);
    return local_response(in[0], squares, bias, alpha, beta);
  };
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"ARG_MAX", finding_extreme(true)},
      {"ARG_MIN", finding_extreme(false)},
      {"CUMSUM", import_cumsum},
      {"L2_NORMALIZATION", import_l2_normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", import_local_response_normalization},
      {"LOG_SOFTMAX", plain([](const Arguments& in) { return softmax(in[0], -1, true); })},
      {"MEAN", reducing(mean)},
      {"REDUCE_ALL", reducing(Reduction::minimum)},
      {"REDUCE_ANY", reducing(Reduction::maximum)},
      {"REDUCE_MAX", reducing(Reduction::maximum)},
      {"REDUCE_MIN", reducing(Reduction::minimum)},
      {"REDUCE_PROD", reducing(Reduction::product)},
      {"SOFTMAX", import_softmax},
      {"SUM", reducing(Reduction::sum)},
      {"TOPK_V2",
       moving(plain([](const Arguments& in) { return top_k(in[0], -1, in[1].as_size(), true); }))},
  };
}

}  // namespace treadle::tflite
