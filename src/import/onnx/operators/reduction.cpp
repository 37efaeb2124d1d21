// Reductions, running sums and sorting.
#include "ir/ops/reduction.h"

#include <limits>

#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

using Reducer = std::function<Value(const Value&, const Integers& axes)>;

OperatorImporter reducing(const Reducer& reducer) {
  return [=](NodeReader& node) -> Composite {
    const IntegerList given_axes = node.integers_or_input("axes", 1);
    const bool keeps_axes = node.flag("keepdims", true);
    const bool empty_means_all = !node.flag("noop_with_empty_axes");
    return [=](const Arguments& in) {
      Integers axes = distinct_axes(given_axes.find(in).value_or(Integers()), in[0].rank());
      if (axes.empty() && empty_means_all) axes = integer_range(0, in[0].rank());
      const Value result = cast(reducer(in[0], axes), in[0].dtype());
      return keeps_axes ? result : squeeze(result, axes);
    };
  };
}

OperatorImporter reducing(Reduction reduction) {
  return reducing([=](const Value& x, const Integers& axes) { return reduce(x, reduction, axes); });
}

/// Integers become float64, since float32 would round those above 2^24.
Value as_float(const Value& x) { return is_float(x.dtype()) ? x : cast(x, DataType::float64); }

Value sum_of_magnitudes(const Value& x, const Integers& axes) { return sum(abs(x), axes); }

Value sum_of_squares(const Value& x, const Integers& axes) { return sum(x * x, axes); }

Value length(const Value& x, const Integers& axes) {
  return sqrt(sum_of_squares(as_float(x), axes));
}

Value log_sum(const Value& x, const Integers& axes) { return log(sum(as_float(x), axes)); }

Value log_sum_exp(const Value& given, const Integers& axes) {
  const Value x = as_float(given);
  const Value largest = reduce(x, Reduction::maximum, axes);
  const Value is_finite = less(abs(largest), std::numeric_limits<double>::infinity());
  const Value shift = select(is_finite, largest, 0);
  return log(sum(exp(x - shift), axes)) + shift;
}

OperatorImporter finding_extreme(bool largest) {
  return [=](NodeReader& node) -> Composite {
    const int64_t axis = node.integer("axis", 0);
    const bool keeps_axis = node.flag("keepdims", true);
    const bool last = node.flag("select_last_index");
    return [=](const Arguments& in) {
      const Value index = arg_extreme(in[0], axis, largest, last);
      return keeps_axis ? index : squeeze(index, {axis});
    };
  };
}

OperatorImporter accumulating(Reduction reduction) {
  return [=](NodeReader& node) -> Composite {
    const bool exclusive = node.flag("exclusive");
    const bool backwards = node.flag("reverse");
    return [=](const Arguments& in) {
      return cumulative(in[0], reduction, in[1].integer(), exclusive, backwards);
    };
  };
}

/// log(exp(a) + exp(b)). Equal infinities have no difference, so equal numbers are a case apart.
Value add_logarithms(const Value& a, const Value& b) {
  const Value distance = select(equal(a, b), 0, abs(a - b));
  return maximum(a, b) + elementwise(ScalarOp::log1p, {exp(-distance)});
}

/// No one shift suits all prefixes. So each entry takes in the one 1, 2, 4, ... places before it.
Composite import_log_cum_sum_exp(NodeReader& node) {
  return [axis = node.integer("axis", 0)](const Arguments& in) {
    Value x = in[0];
    const int64_t size = x.size(axis);
    for (int64_t reach = 1; reach < size; reach *= 2) {
      const Value sums = add_logarithms(slice(x, axis, reach, size), slice(x, axis, 0, -reach));
      x = concat({slice(x, axis, 0, reach), sums}, axis);
    }
    return x;
  };
}

Composite import_top_k(NodeReader& node) {
  node.ignore({"sorted"});  // Sorted is one of the orders that unsorted allows.
  const int64_t axis = node.integer("axis", -1);
  const bool largest = node.flag("largest", true);
  const std::optional<int64_t> count = node.optional_integer("k");
  return [=](const Arguments& in) {
    return top_k(in[0], axis, count ? Size(*count) : in[1].as_size(), largest);
  };
}

}  // namespace

OperatorTable reduction_operators() {
  return {
      {"ArgMax", finding_extreme(true)},
      {"ArgMin", finding_extreme(false)},
      {"CumProd", accumulating(Reduction::product)},
      {"CumSum", accumulating(Reduction::sum)},
      {"LogCumSumExp", import_log_cum_sum_exp},
      {"ReduceL1", reducing(sum_of_magnitudes)},
      {"ReduceL2", reducing(length)},
      {"ReduceLogSum", reducing(log_sum)},
      {"ReduceLogSumExp", reducing(log_sum_exp)},
      {"ReduceMax", reducing(Reduction::maximum)},
      {"ReduceMean", reducing(mean)},
      {"ReduceMin", reducing(Reduction::minimum)},
      {"ReduceProd", reducing(Reduction::product)},
      {"ReduceSum", reducing(Reduction::sum)},
      {"ReduceSumSquare", reducing(sum_of_squares)},
      {"TopK", import_top_k},
  };
}

}  // namespace treadle::onnx
