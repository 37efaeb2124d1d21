// Attention, and the operators that serve it.
#include "ir/ops/nn/attention.h"

#include <cmath>

#include "core/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/padding.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// A mask that is shorter than the keys hides the rest. But before opset 24, one column broadcasts.
Value given_bias(const Value& mask, DataType dtype, Size keys, int64_t opset) {
  const Value bias =
      mask.dtype() == DataType::boolean ? bias_from_mask(mask, dtype) : cast(mask, dtype);
  if (opset < 24 && bias.size(-1) == 1) {
    Sizes shape = bias.shape();
    shape.back() = keys;
    return broadcast_to(bias, shape);
  }
  Sizes after(bias.rank());
  after[normalize_axis(-1, bias.rank())] = keys - bias.size(-1);
  return pad(bias, Sizes(bias.rank()), after, Border::constant, scalar_like(bias, -INFINITY));
}

/// Adds what the mask, the past and the count of keys say.
AttentionOptions with_inputs(AttentionOptions options, const Arguments& in, const Value& query,
                             Size keys, int64_t opset) {
  enum { kMask = 3, kPastKey, kKeyCount = 6 };
  if (in[kMask]) options.bias = given_bias(in[kMask], query.dtype(), keys, opset);
  options.first_position =
      integer_list(in.builder(), {in[kPastKey] ? in[kPastKey].size(2) : Size(0)});
  options.key_count = in[kKeyCount];
  if (in[kKeyCount])
    options.first_position = options.first_position + (in[kKeyCount] - query.size(2));
  return options;
}

/// After 1.21, ONNX exchanged the meanings of modes 1 and 2 in opsets that were out already, and a
/// file does not say which release it was written for. Before, 1 was the scores with their bias,
/// and 2 that after the cap. Where both readings give the same, there is no doubt.
void refuse_if_ambiguous(const NodeReader& node, int64_t mode, bool has_cap, bool has_bias) {
  constexpr int64_t kFirstSettledOpset = 25;
  const bool readings_differ = mode == 1 ? has_cap || has_bias : mode == 2 && has_cap && has_bias;
  if (node.opset() >= kFirstSettledOpset || !readings_differ || !node.is_read(3)) return;
  fail(
      ErrorCode::unsupported,
      "qk_matmul_output_mode = {} is not supported before opset {}, since ONNX's releases disagree "
      "on its meaning there",
      mode, kFirstSettledOpset);
}

Composite import_attention(NodeReader& node) {
  node.ignore({"softmax_precision"});  // It is always float32 or better.
  const int64_t query_heads = node.integer("q_num_heads", 0);
  const int64_t key_heads = node.integer("kv_num_heads", 0);
  Reach reach{node.integer("left_window_size", -1), node.integer("right_window_size", -1)};
  if (node.flag("is_causal")) reach.after = 0;
  const std::optional<double> scale = node.optional_real("scale");
  const double softcap = node.real("softcap", 0);
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  require(shown >= 0 && shown <= 3, "qk_matmul_output_mode must be from 0 to 3");
  refuse_if_ambiguous(node, shown, softcap > 0,
                      node.has_input(3) || node.has_input(6) || reach.after >= 0);
  const int64_t opset = node.opset();
  return [=, shows_scores = node.has_output(3)](const Arguments& in) {
    const bool is_merged = in[0].rank() == 3;
    const auto with_past = [&](const Value& x, const Value& past) {
      const Value heads = is_merged ? split_heads(x, key_heads) : x;
      return past ? concat({past, heads}, 2) : heads;
    };
    const Value query = is_merged ? split_heads(in[0], query_heads) : in[0];
    const Value key = with_past(in[1], in[4]);
    const Value value = with_past(in[2], in[5]);
    const AttentionOptions options = with_inputs(
        {.scale = scale, .softcap = softcap, .reach = reach}, in, query, key.size(2), opset);
    const Value output = attend(query, key, value, options);
    const auto [scaled, capped, biased, weights] =
        shows_scores ? attention_scores(query, key, options) : AttentionScores();
    return Values{cast(is_merged ? merge_heads(output) : output, query.dtype()), key, value,
                  Values{scaled, capped, biased, weights}[shown]};
  };
}

Composite import_rotary_embedding(NodeReader& node) {
  const int64_t turned_size = node.integer("rotary_embedding_dim", 0);
  const bool interleaved = node.flag("interleaved");
  const int64_t heads = node.integer("num_heads", 0);
  return [=](const Arguments& in) {
    const auto table = [&](const Value& x) {
      return unsqueeze(in[3] ? gather(x, in[3], 0) : x, {1});
    };
    const Value x = in[0].rank() == 3 ? split_heads(in[0], heads) : in[0];
    require(2 * in[1].size(-1) == (turned_size > 0 ? Size(turned_size) : x.size(-1)),
            "its tables do not suit its rotary_embedding_dim");
    const Value turned = rotate_pairs(x, table(in[1]), table(in[2]), interleaved);
    return in[0].rank() == 3 ? merge_heads(turned) : turned;
  };
}

Composite import_tensor_scatter(NodeReader& node) {
  const int64_t axis = node.integer("axis", -2);
  const bool wraps = node.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  return [=](const Arguments& in) {
    if (!wraps) return update(in[0], in[1], in[2] ? in[2] : integer_list(in.builder(), {0}), axis);
    const int64_t rank = in[0].rank();
    Value positions = along_axis(iota(in.builder(), in[1].size(axis)), axis, rank);
    if (in[2]) positions = positions + along_axis(in[2], 0, rank);
    positions = positions % in[0].size(axis);
    return scatter_elements(in[0], broadcast_to(positions, in[1].shape()), in[1], axis);
  };
}

}  // namespace

OperatorTable attention_operators() {
  return {{"Attention", import_attention},
          {"RotaryEmbedding", import_rotary_embedding},
          {"TensorScatter", import_tensor_scatter}};
}

}  // namespace treadle::onnx
