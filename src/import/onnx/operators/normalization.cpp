// The normalisations.
#include "base/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "ir/ops/window.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

double read_epsilon(NodeReader& node) {
  node.ignore({"stash_type"});  // Statistics are always taken in float32 or better.
  return node.real("epsilon", 1e-5);
}

/// A parameter whose first axis is that of the channels of x.
Value per_channel(const Value& parameter, const Value& x) {
  return unsqueeze(cast(parameter, x.dtype()), integer_range(parameter.rank(), x.rank() - 1));
}

Composite import_batch_normalization(NodeReader& node) {
  node.ignore({"momentum", "is_test", "spatial"});  // `spatial` shows in the parameters' shapes.
  node.expect("training_mode", 0);
  if (node.has_output(1)) fail(ErrorCode::unsupported, "training mode is not supported");
  const double epsilon = read_epsilon(node);
  return [=](const Arguments& in) {
    const Value x = in[0];
    const Value scale = per_channel(in[1], x) / sqrt(per_channel(in[4], x) + epsilon);
    return (x - per_channel(in[3], x)) * scale + per_channel(in[2], x);
  };
}

Composite import_instance_normalization(NodeReader& node) {
  const double epsilon = read_epsilon(node);
  return [=](const Arguments& in) {
    const Value x = in[0];
    return normalize(x, 2, epsilon) * per_channel(in[1], x) + per_channel(in[2], x);
  };
}

Composite import_group_normalization(NodeReader& node) {
  const double epsilon = read_epsilon(node);
  const int64_t groups = node.integer("num_groups");
  const bool scales_groups = node.opset() < 21;
  return [=](const Arguments& in) {
    const Value x = in[0];
    require(groups > 0 && x.size(1) % groups == 0, "{} channels do not split into {} groups",
            x.size(1), groups);
    if (x.size() == 0) return x;
    const Value grouped = normalize(reshape(x, {x.size(0), groups, -1}), 2, epsilon);
    const Value normal = scales_groups ? grouped : reshape(grouped, x.shape());
    return reshape(normal * per_channel(in[1], normal) + per_channel(in[2], normal), x.shape());
  };
}

Composite import_layer_normalization(NodeReader& node) {
  const int64_t axis = node.integer("axis", -1);
  const double epsilon = read_epsilon(node);
  const bool gives_statistics = node.output_count() > 1;
  return [=](const Arguments& in) {
    const Value result = affine(normalize(in[0], axis, epsilon), in[1], in[2]);
    if (!gives_statistics) return Values{result};
    const Value x = cast(in[0], DataType::float32);
    const Integers axes = integer_range(normalize_axis(axis, x.rank()), x.rank());
    const Value centre = mean(x, axes);
    const Value deviation = x - centre;
    return Values{result, centre, 1 / sqrt(mean(deviation * deviation, axes) + epsilon)};
  };
}

Composite import_rms_normalization(NodeReader& node) {
  const int64_t axis = node.integer("axis", -1);
  const double epsilon = read_epsilon(node);
  return [=](const Arguments& in) {
    return cast(normalize(in[0], axis, epsilon, false), in[1].dtype()) * in[1];
  };
}

Composite import_lp_normalization(NodeReader& node) {
  const int64_t axis = node.integer("axis", -1);
  const int64_t order = node.integer("p", 2);
  require(order == 1 || order == 2, "p must be 1 or 2");
  return [=](const Arguments& in) {
    const Value x = in[0];
    const Value length = order == 1 ? sum(abs(x), {axis}) : sqrt(sum(x * x, {axis}));
    return select(equal(length, 0), 0, x / length);
  };
}

Composite import_lrn(NodeReader& node) {
  const int64_t size = node.integer("size");
  require(size > 0, "its size must be positive");
  const double alpha = node.real("alpha", 1e-4) / static_cast<double>(size);
  const double beta = node.real("beta", 0.75);
  const double bias = node.real("bias", 1);
  return [=](const Arguments& in) {
    const Value x = to_channels_last(in[0]);
    const Value squares = sum_across_channels(x * x, (size - 1) / 2, size / 2);
    return to_channels_first(local_response(x, squares, bias, alpha, beta));
  };
}

Composite import_mean_variance_normalization(NodeReader& node) {
  const Integers axes = node.has("axes") ? node.integers("axes") : Integers{0, 2, 3};
  const double epsilon = node.real("epsilon", 1e-9);
  return [=](const Arguments& in) {
    const Value deviation = in[0] - mean(in[0], axes);
    return deviation / (sqrt(mean(deviation * deviation, axes)) + epsilon);
  };
}

}  // namespace

OperatorTable normalization_operators() {
  return {
      {"BatchNormalization", import_batch_normalization},
      {"GroupNormalization", import_group_normalization},
      {"InstanceNormalization", import_instance_normalization},
      {"LRN", import_lrn},
      {"LayerNormalization", import_layer_normalization},
      {"LpNormalization", import_lp_normalization},
      {"MeanVarianceNormalization", import_mean_variance_normalization},
      {"RMSNormalization", import_rms_normalization},
  };
}

}  // namespace treadle::onnx
