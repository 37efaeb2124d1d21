#include "backend/opencl/compile/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "backend/opencl/codegen/generate.h"
#include "backend/opencl/driver/memory.h"

namespace treadle::opencl {
namespace {

using backend::is_one_of;

/// Taps and their offsets count through the padding too.
bool is_too_large_when_padded(const ir::Window& window, const Sizes& input) {
  Size size = input.front() * input.back();
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const Size padded = input[axis + 1] + window.pads_before[axis] + window.pads_after[axis];
    if (padded > kMaxElements || (size *= padded) > kMaxElements) return true;
  }
  return false;
}

/// The most that a product's constant weights take once they are packed: either their columns are
/// rounded up to vectors, or their K to the chunks of tensor cores.
int64_t packed_weights_size(const ir::Graph& graph, const ir::Node& node) {
  const ir::TensorType& weights = graph.type(node.inputs[1]);
  if (!graph.values[node.inputs[1]].constant || weights.size() == 0) return 0;
  const auto* conv = ir::as<ir::Conv>(node);
  const int64_t columns =
      conv != nullptr ? weights.shape.front() / conv->groups : weights.shape.back();
  const int64_t k_size =
      conv != nullptr ? weights.size() / weights.shape.front() : weights.shape.end()[-2];
  return std::max(weights.size() / columns * round_up(columns, 4),
                  weights.size() / k_size * round_up(k_size, 16));
}

/// With room for the Status, and for rounding up.
bool fits_a_buffer(const ir::Graph& graph, ir::ValueId value, const Traits& traits) {
  const ir::ValueInfo& info = graph.values[value];
  const Size bytes = info.constant ? Size(info.constant->kept_bytes()) : info.type.byte_size();
  return bytes <= traits.max_buffer_bytes - static_cast<int64_t>(2 * kTensorAlignment);
}

Size sorted_elements(const ir::Graph& graph, const ir::Node& node) {
  const auto* top = ir::as<ir::TopK>(node);
  if (top != nullptr) return is_found_in_rounds(*top) ? Size(0) : graph.type(node.inputs[0]).size();
  const auto* scatter = ir::as<ir::Scatter>(node);
  const bool sorts =
      scatter != nullptr ? !scatter->replaces : is_one_of<ir::NonMaxSuppression>(node);
  return sorts ? graph.type(node.inputs[1]).size() : Size(0);
}

/// All levels of the sort lie in one buffer.
int64_t max_sorted_elements(const Traits& traits) {
  constexpr int64_t kBytesPerElement = 128;
  return std::min(traits.max_buffer_bytes, kMaxElements) / kBytesPerElement;
}

/// Such as the epsilon of log(p + 1e-38), without which the result is infinite.
bool needs_a_denormal(const ir::Graph& graph, const ir::Node& node) {
  const auto is_denormal = [&](ir::ValueId value) {
    const ir::ConstantPointer& constant = graph.values[value].constant;
    return constant && graph.is_sensitive(value) && constant->type.dtype == DataType::float32 &&
           constant->type.size() == 1 &&
           std::fpclassify(constant->load().values<float>()[0]) == FP_SUBNORMAL;
  };
  return std::ranges::any_of(node.inputs, is_denormal);
}

/// Windows and products read each element many times, so a dense copy soon pays for itself, unless
/// it would hardly be read in vectors either.
bool reads_strided(const ir::Node& node, size_t input, const ir::View& view) {
  constexpr int64_t kFewChannels = 4;
  if (is_one_of<ir::Scan>(node)) return false;  // Strides would tie its kernel to one length.
  if (is_one_of<ir::Update>(node)) return input > 0;
  if (is_one_of<ir::Attention>(node)) return view.strides.back() == 1;
  if (!is_one_of<ir::Conv, ir::Pool, ir::MatMul>(node)) return true;
  if (is_one_of<ir::MatMul>(node)) return view.strides.back() == 1 || input == 1;
  return input == 0 && (view.strides.back() == 1 || view.shape.back() < kFewChannels);
}

}  // namespace

std::optional<std::string> unsupported_reason(const ir::Graph& graph, const ir::Node& node,
                                              const Traits& traits) {
  for (const ir::ValueIds* values : {&node.inputs, &node.outputs}) {
    for (const ir::ValueId value : *values) {
      const ir::TensorType& type = graph.type(value);
      if (type.dtype == DataType::float64 && !traits.has_float64) return "lacks float64";
      if (type.size() > kMaxElements) return "cannot index a tensor of 2^31 elements";
      if (!fits_a_buffer(graph, value, traits)) {
        return fmt::format("has no buffers of more than {} MiB", traits.max_buffer_bytes >> 20U);
      }
    }
  }
  if (const ir::Window* window = backend::window_of(node)) {
    if (window->size.size() > 3) return "slides windows over at most three axes";
    if (is_too_large_when_padded(*window, graph.shape(node.inputs[0]))) {
      return "cannot index a padded tensor of 2^31 elements";
    }
  }
  if (is_one_of<ir::Conv, ir::MatMul>(node) && packed_weights_size(graph, node) > kMaxElements) {
    return "cannot index packed weights of 2^31 elements";
  }
  if (!traits.has_denormals && needs_a_denormal(graph, node)) return "lacks denormal floats";
  if (sorted_elements(graph, node) > max_sorted_elements(traits)) return "has no room to sort it";
  if (const auto* scan = ir::as<ir::Scan>(node)) {
    for (const ir::Node& inner : scan->body->nodes) {
      if (auto reason = unsupported_reason(*scan->body, inner, traits)) return reason;
    }
  }
  return std::nullopt;
}

bool uses_store(const ir::Node& node) {
  return !is_one_of<ir::Scatter, ir::Update, ir::TopK, ir::NonMaxSuppression, ir::Scan>(node);
}

backend::FusionRules fusion_rules() {
  return {.joins_expression = [](const ir::Node&) { return true; },
          .takes_epilogue = uses_store,
          .reads_strided = reads_strided,
          .stacks_views = true};
}

}  // namespace treadle::opencl
