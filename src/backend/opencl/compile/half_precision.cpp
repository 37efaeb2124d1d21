#include "backend/opencl/compile/half_precision.h"

#include <algorithm>
#include <cmath>

#include "backend/opencl/compile/rules.h"
#include "core/memory/host_memory.h"

namespace treadle::opencl {
namespace {

using backend::is_one_of;

/// Smaller tensors take no time to read in any precision.
constexpr int64_t kMinElements = 4096;

/// Halves begin to lose digits at a sixteenth of this. Weights that are all smaller stay float32.
constexpr float kMinLargestWeight = 1e-3F;

/// Each overflow costs a build, so it widens more if it is not the first: what products make of the
/// tensor, and at last everything.
constexpr size_t kOverflowsToCrossGemms = 3;
constexpr size_t kOverflowsToGiveUp = 6;

bool is_gemm(const ir::Node& node) { return is_one_of<ir::Conv, ir::MatMul>(node); }

/// The graph's outputs, and the values of which they are views.
std::vector<bool> exported_values(const ir::Graph& graph) {
  std::vector<bool> is_exported(graph.values.size());
  for (const ir::ValueId output : graph.outputs) is_exported[output] = true;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const ir::Node& node = graph.nodes[index];
    if (is_view(node.op) && is_exported[node.outputs[0]]) is_exported[node.inputs[0]] = true;
  }
  return is_exported;
}

}  // namespace

void HalfPrecision::narrow(const ir::Graph& graph, Storage& storage) {
  const std::scoped_lock lock(mutex_);
  const std::vector<bool> is_exported = exported_values(graph);
  const std::vector<bool> overflows = overflowing_values(graph);
  const auto is_large_float = [&](ir::ValueId value) {
    return graph.type(value).dtype == DataType::float32 &&
           graph.type(value).size().hint() >= kMinElements;
  };
  for (const ir::Node& node : graph.nodes) {
    const ir::ValueId result = node.outputs[0];
    const bool is_sensitive = graph.values[result].sensitivity == ir::Sensitivity::direct;
    if (is_sensitive || graph.type(result).dtype != DataType::float32) continue;
    const ir::ConstantPointer weights =
        is_gemm(node) ? graph.values[node.inputs[1]].constant : nullptr;
    if (weights && !unfit_weights_.contains(weights->key)) storage.half_gemms.insert(&node);
    if (!is_large_float(result) || is_exported[result] || !uses_store(node)) continue;
    if (overflows[result]) {
      storage.widened.insert(result);
    } else {
      storage.dtypes[result] = DataType::float16;
    }
  }
  storage.to_half = [this](const ir::ConstantPointer& weights) { return to_half(weights); };
}

std::vector<bool> HalfPrecision::overflowing_values(const ir::Graph& graph) const {
  std::vector<bool> overflows(graph.values.size(), overflows_ >= kOverflowsToGiveUp);
  for (const ir::Node& node : graph.nodes) {
    const bool passes_it_on = !is_one_of<ir::Norm, ir::Softmax>(node) &&
                              (!is_gemm(node) || overflows_ >= kOverflowsToCrossGemms);
    const auto is_large = [&](ir::ValueId input) { return overflows[input]; };
    if (overflowed_.contains(node.origin) ||
        (passes_it_on && std::ranges::any_of(node.inputs, is_large))) {
      for (const ir::ValueId output : node.outputs) overflows[output] = true;
    }
  }
  return overflows;
}

void HalfPrecision::note_overflow(const std::vector<ir::OriginPointer>& origins,
                                  size_t generation) {
  const std::scoped_lock lock(mutex_);
  overflowed_.insert(origins.begin(), origins.end());
  if (generation == overflows_ + unfit_weights_.size()) ++overflows_;
}

size_t HalfPrecision::generation() const {
  const std::scoped_lock lock(mutex_);
  return overflows_ + unfit_weights_.size();
}

/// Whether they fit is known only once they are loaded, and then the graph is compiled again.
ir::ConstantPointer HalfPrecision::to_half(const ir::ConstantPointer& weights) {
  const auto load = [this, weights] {
    const Tensor floats = weights->load();
    Tensor halves = uninitialized_tensor(DataType::float16, floats.shape());
    auto* half = static_cast<Half*>(halves.data());
    float largest = 0;
    for (const float value : floats.values<float>()) {
      largest = std::max(largest, std::abs(value));
      *half++ = Half(value);
    }
    if (largest > Half::kLargest || (largest > 0 && largest < kMinLargestWeight)) {
      const std::scoped_lock lock(mutex_);
      unfit_weights_.insert(weights->key);
    }
    return halves;
  };
  const ir::TensorType type{DataType::float16, weights->type.shape};
  return std::make_shared<ir::Constant>(ir::Constant{type, hash_of("half", weights->key), load});
}

}  // namespace treadle::opencl
