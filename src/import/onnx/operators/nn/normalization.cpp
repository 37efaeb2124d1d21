// The normalisations.
#include "core/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/window.h"
#include "ir/ops/reduction.h"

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

struct BatchNormalization {
  enum Input : std::uint8_t { kX, kScale, kShift, kMean, kVariance };

  double epsilon;
  double momentum;
  bool measures_batch;  ///< As in training. Else the mean and the variance are the given ones.

  Values operator()(const Arguments& in) const {
    const Value x = in[kX];
    if (!measures_batch) {
      const Value y = apply(in, in[kMean], in[kVariance]);
      return {y, in[kMean], in[kVariance], in[kMean], in[kVariance]};
    }
    Integers axes = integer_range(in[kMean].rank(), x.rank());
    if (!axes.empty()) axes[0] = 0;
    const Value centre = mean(x, axes);
    const Value own_mean = reshape(centre, in[kMean].shape());
    const Value own_variance = reshape(mean(square(widened(x - centre)), axes), in[kMean].shape());
    const auto running = [&](const Value& before, const Value& own) {
      return before * momentum + cast(own, before.dtype()) * (1 - momentum);
    };
    return {apply(in, own_mean, own_variance), running(in[kMean], own_mean),
            running(in[kVariance], own_variance), own_mean,
            cast(rsqrt(own_variance + epsilon), x.dtype())};
  }

  Value apply(const Arguments& in, const Value& centre, const Value& variance) const {
    const Value x = in[kX];
    const Value scale = per_channel(in[kScale], x) / sqrt(per_channel(variance, x) + epsilon);
    return (x - per_channel(centre, x)) * scale + per_channel(in[kShift], x);
  }
};

/// Before opset 14, it is the outputs of the statistics that ask for training.
Composite import_batch_normalization(NodeReader& node) {
  node.ignore({"spatial"});  // It shows in the parameters' shapes.
  const bool is_test = node.flag("is_test");
  const bool trains = node.flag("training_mode", node.opset() < 14 && node.has_output(1));
  return BatchNormalization{read_epsilon(node), node.real("momentum", 0.9), trains && !is_test};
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
    const Values statistics = normal_statistics(in[0], axis, epsilon);
    return Values{result, statistics[0], statistics[1]};
  };
}

Composite import_rms_normalization(NodeReader& node) {
  const int64_t axis = node.integer("axis", -1);
  const double epsilon = read_epsilon(node);
  const bool gives_statistics = node.has_output(1);
  return [=](const Arguments& in) {
    return Values{cast(normalize(in[0], axis, epsilon, false), in[1].dtype()) * in[1],
                  gives_statistics ? normal_statistics(in[0], axis, epsilon, false)[1] : Value()};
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
  const bool is_experimental = node.opset() < 9;
  const bool divides = !is_experimental || node.flag("normalize_variance", true);
  Integers given = node.has("axes") ? node.integers("axes") : Integers{0, 2, 3};
  if (is_experimental && node.flag("across_channels")) given.push_back(1);
  const double epsilon = node.real("epsilon", 1e-9);
  return [=](const Arguments& in) {
    const Integers axes = distinct_axes(given, in[0].rank());
    const Value x = widened(in[0]);  // The squares of halves would overflow.
    Value deviation = x - mean(x, axes);
    if (divides) deviation = deviation / (sqrt(mean(square(deviation), axes)) + epsilon);
    return cast(deviation, in[0].dtype());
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
