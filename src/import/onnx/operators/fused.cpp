// The fused operators that ONNX Runtime's optimiser leaves in the files that it saves.
#include <cmath>
#include <utility>

#include "base/error.h"
#include "import/onnx/named_activation.h"
#include "import/onnx/operators.h"
#include "import/onnx/window_attributes.h"
#include "ir/ops/activation.h"
#include "ir/ops/attention.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

Value plus_if_any(const Value& x, const Value& addend) { return addend ? x + addend : x; }

Activation read_activation(NodeReader& node, const std::vector<double>& parameters) {
  std::deque<double> alphas;
  std::deque<double> betas;
  if (!parameters.empty()) alphas.push_back(parameters[0]);
  if (parameters.size() > 1) betas.push_back(parameters[1]);
  return named_activation(node.text("activation", "Affine"), alphas, betas);
}

Composite import_fused_conv(NodeReader& node) {
  const Convolution convolution = Convolution::read(node);
  const Activation activation = read_activation(node, node.reals("activation_params"));
  return [=](const Arguments& in) {
    return activation(plus_if_any(convolution.apply(in[0], in[1], in[2]), in[3]));
  };
}

Composite import_fused_gemm(NodeReader& node) {
  std::vector<double> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    if (node.has(name)) parameters.push_back(node.real(name));
  }
  const Activation activation = read_activation(node, parameters);
  const Composite gemm = operator_table().at("Gemm")(node);
  return [=](const Arguments& in) { return activation(gemm(in).values[0]); };
}

/// How FusedMatMul reorders one of its operands.
struct Reordering {
  bool moves_first_axis;
  bool transposes;

  Value apply(const Value& x) const {
    const Value batched = moves_first_axis ? move_axis(x, 0, -2) : x;
    return transposes && x.rank() > 1 ? transpose_matrix(batched) : batched;
  }
};

Composite import_fused_matmul(NodeReader& node) {
  const double alpha = node.real("alpha", 1);
  const Reordering first{node.flag("transBatchA"), node.flag("transA")};
  const Reordering second{node.flag("transBatchB"), node.flag("transB")};
  return
      [=](const Arguments& in) { return matmul(first.apply(in[0]), second.apply(in[1])) * alpha; };
}

OperatorImporter biased(Value (*activation)(const Value&)) {
  return plain([=](const Arguments& in) { return activation(plus_if_any(in[0], in[1])); });
}

Composite import_quick_gelu(NodeReader& node) {
  const double alpha = node.real("alpha", 1.702);
  return [=](const Arguments& in) { return in[0] * sigmoid(in[0] * alpha); };
}

/// Its inputs are x, the skip, the scale, the shift if it is `centered`, and a bias.
OperatorImporter skip_normalization(bool centered) {
  return [=](NodeReader& node) -> Composite {
    const double epsilon = node.real("epsilon", 1e-12);
    if (node.has_output(1) || node.has_output(2)) {
      fail(ErrorCode::unsupported, "its statistics are not supported");
    }
    return [=](const Arguments& in) {
      const Value total = plus_if_any(in[0] + in[1], in[centered ? 4 : 3]);
      const Value normal = normalize(total, -1, epsilon, centered);
      return Values{affine(normal, in[2], centered ? in[3] : Value()), {}, {}, total};
    };
  };
}

/// The mask gives each entry of the batch its count of keys, or a flag for each key.
Value keys_allowed(const Value& mask, const Value& key) {
  if (mask.rank() == 1 && mask.size() == key.size(0)) {
    return less(iota(mask.builder(), key.size(2)), along_axis(cast(mask, DataType::int64), 0, 4));
  }
  if (mask.rank() != 2 && mask.rank() != 3) {
    fail(ErrorCode::unsupported, "this form of key_padding_mask is not supported");
  }
  return greater(unsqueeze(mask, integer_range(1, 5 - mask.rank())), 0);
}

struct MultiHeadAttention {
  enum Input : std::uint8_t { kBias = 3, kMask, kScoreBias, kPastKey };

  int64_t heads;
  std::optional<double> scale;
  double masked_score;
  bool is_causal;

  /// The query, key or value, split into heads and after its past.
  Value operand(const Arguments& in, size_t index, int64_t& bias_start) const {
    Value x = in[index];
    if (x.rank() == 3) {
      const int64_t start = std::exchange(bias_start, bias_start + x.size(2));
      x = split_heads(in[kBias] ? x + slice(in[kBias], 0, start, bias_start) : x, heads);
    }
    const Value past = index == 0 ? Value() : in[kPastKey + index - 1];
    return past ? concat({past, x}, 2) : x;
  }

  Values operator()(const Arguments& in) const {
    int64_t bias_start = 0;
    const Value query = operand(in, 0, bias_start);
    const Value key = operand(in, 1, bias_start);
    const Value value = operand(in, 2, bias_start);
    Value bias = in[kScoreBias];
    const auto allow_only = [&](const Value& allowed, double otherwise) {
      bias = plus_if_any(select(allowed, scalar_like(query, 0), otherwise), bias);
    };
    if (in[kMask]) allow_only(keys_allowed(in[kMask], key), masked_score);
    if (is_causal) {
      const int64_t past = in[kPastKey] ? in[kPastKey].size(2) : 0;
      const Value own = unsqueeze(iota(in.builder(), query.size(2)), {1}) + past;
      allow_only(less_equal(iota(in.builder(), key.size(2)), own), -INFINITY);
    }
    return {merge_heads(attend(query, key, value, {.scale = scale, .bias = bias}).output), key,
            value};
  }
};

Composite import_multi_head_attention(NodeReader& node) {
  if (!node.has_input(2) || node.has_input(8) || node.has_input(9) || node.has_output(3)) {
    fail(ErrorCode::unsupported, "packed inputs, shared caches and its scores are not supported");
  }
  const double scale = node.real("scale", 0);
  return MultiHeadAttention{node.integer("num_heads"),
                            scale == 0 ? std::nullopt : std::optional(scale),
                            node.real("mask_filter_value", -10000), node.flag("unidirectional")};
}

}  // namespace

OperatorTable fused_operators() {
  return {
      {"SimplifiedLayerNormalization",
       [](NodeReader& node) { return operator_table().at("RMSNormalization")(node); }},
      {"com.microsoft.BiasGelu", biased(gelu)},
      {"com.microsoft.FastGelu", biased(gelu_tanh)},
      {"com.microsoft.FusedConv", import_fused_conv},
      {"com.microsoft.FusedGemm", import_fused_gemm},
      {"com.microsoft.FusedMatMul", import_fused_matmul},
      {"com.microsoft.Gelu", biased(gelu)},
      {"com.microsoft.MultiHeadAttention", import_multi_head_attention},
      {"com.microsoft.QuickGelu", import_quick_gelu},
      {"com.microsoft.SkipLayerNormalization", skip_normalization(true)},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalization(false)},
  };
}

}  // namespace treadle::onnx
