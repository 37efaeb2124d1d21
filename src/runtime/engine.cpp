#include "runtime/engine.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"

namespace treadle::runtime {
namespace {

/// A stage holds no weights and no scratch memory of its own, so this bounds only its code.
constexpr size_t kMostCachedStages = 64;

Hash first_key(const ir::SourceGraph& graph, const std::vector<ir::TensorType>& input_types) {
  Hash key{.low = reinterpret_cast<std::uintptr_t>(&graph)};
  for (const ir::TensorType& type : input_types) key = hash_of(ir::describe(type), key);
  return key;
}

Tensor copy_of(const Tensor& tensor) {
  return copy_to_tensor(tensor.dtype(), tensor.shape(), tensor.data());
}

}  // namespace

StagePointer Engine::prepare(const ir::SourceGraph& graph,
                             std::vector<ir::TensorType> input_types) {
  return stage_for(first_key(graph, input_types), graph,
                   [&] { return first_checkpoint(graph, std::move(input_types)); });
}

std::vector<Tensor> Engine::run(const ir::SourceGraph& graph, std::vector<Tensor> inputs,
                                Execution& execution) {
  execution.workspaces.resize(backends_.size());
  std::vector<ir::TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), ir::type_of);
  Hash key = first_key(graph, types);
  StagePointer stage = stage_for(key, graph, [&] { return first_checkpoint(graph, types); });
  std::vector<Tensor> values = std::move(inputs);
  while (true) {
    execution.stages.push_back(stage);
    values = stage->run(std::move(values), execution);
    const std::optional<Checkpoint>& next = stage->next();
    if (!next) break;

    const Tensor answer = std::move(values.back());
    values.pop_back();
    key = hash_of(ir::content_key(answer), key);
    stage = stage_for(key, graph, [&] {
      Checkpoint start = *next;
      start.answers.push_back(copy_of(answer));  // It may be the caller's memory.
      return start;
    });
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (!stage->is_fresh(index)) values[index] = copy_of(values[index]);
  }
  return values;
}

Plan Engine::describe(const std::vector<StagePointer>& stages) const {
  Plan plan;
  std::vector<size_t> scratch_bytes(backends_.size());
  for (const StagePointer& stage : stages) stage->describe(plan.steps, scratch_bytes);
  plan.scratch_bytes = std::reduce(scratch_bytes.begin(), scratch_bytes.end());
  return plan;
}

StagePointer Engine::stage_for(Hash key, const ir::SourceGraph& graph,
                               const std::function<Checkpoint()>& start) {
  if (StagePointer stage = find(key)) return stage;

  // One thread compiles at a time, while others go on running what is compiled.
  const std::scoped_lock compiling(compiling_);
  if (StagePointer stage = find(key)) return stage;
  auto stage = std::make_shared<const Stage>(specialize(graph, start()), backends_);
  const std::scoped_lock lock(cache_mutex_);
  cache_.emplace_front(key, stage);
  if (cache_.size() > kMostCachedStages) cache_.pop_back();
  return stage;
}

StagePointer Engine::find(Hash key) {
  const std::scoped_lock lock(cache_mutex_);
  const auto entry = std::ranges::find(cache_, key, &std::pair<Hash, StagePointer>::first);
  if (entry == cache_.end()) return nullptr;
  cache_.splice(cache_.begin(), cache_, entry);
  return entry->second;
}

}  // namespace treadle::runtime
