#include "runtime/engine.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"

namespace treadle::runtime {
namespace {

/// A stage holds no weights and no scratch memory of its own, so this bounds only its code.
constexpr size_t kMostCachedStages = 64;

Hash extended(Hash key, const Types& types) {
  for (const ir::TensorType& type : types) key = hash_of(ir::describe(type), key);
  return key;
}

Hash extended(Hash key, const Tensor& contents) { return hash_of(ir::content_key(contents), key); }

Hash first_key(const ir::SourceGraph& graph, const Types& types,
               std::span<const ir::ConstantPointer> constants) {
  Hash key{.low = reinterpret_cast<std::uintptr_t>(&graph)};
  for (const auto& constant : constants) key = hash_of(constant ? constant->key : Hash(), key);
  return extended(key, types);
}

Tensor copy_of(const Tensor& tensor) {
  return copy_to_tensor(tensor.dtype(), tensor.shape(), tensor.data());
}

bool is_true(const Tensor& condition) {
  require(condition.size() == 1, "a loop's condition must be one value, not {}", condition.size());
  return ir::numbers_of<double>(condition)[0] != 0;
}

Tensor stacked(Tensors parts) {
  for (Tensor& part : parts) {
    Shape shape = part.shape();
    shape.insert(shape.begin(), 1);
    part = eval::evaluate(ir::Reshape{shape}, {&part, 1})[0];
  }
  return eval::evaluate(ir::Concat{0}, parts)[0];
}

}  // namespace

Types types_of(const Tensors& tensors) {
  Types types;
  std::ranges::transform(tensors, std::back_inserter(types), ir::type_of);
  return types;
}

StagePointer Engine::prepare(const ir::SourceGraph& graph, const Types& input_types) {
  return stage_for(first_key(graph, input_types, {}), graph,
                   [&] { return first_checkpoint(graph, input_types, {}); });
}

Tensors Engine::run(const ir::SourceGraph& graph, Tensors inputs, Execution& execution,
                    std::span<const ir::ConstantPointer> constants) {
  execution.workspaces.resize(backends_.size());
  const Types types = types_of(inputs);
  Hash key = first_key(graph, types, constants);
  StagePointer stage =
      stage_for(key, graph, [&] { return first_checkpoint(graph, types, constants); });
  Tensors values = std::move(inputs);
  while (true) {
    if (execution.stages.size() < kMostCachedStages &&
        std::ranges::count(execution.stages, stage) == 0) {
      execution.stages.push_back(stage);
    }
    values = stage->run(std::move(values), execution);
    const std::optional<Question>& question = stage->question();
    if (!question) break;

    const Answer reply = answer(*question, values, execution);
    key = std::visit([&](const auto& content) { return extended(key, content); }, reply);
    stage = stage_for(key, graph, [&] {
      Checkpoint start = question->resume;
      start.answers.push_back(reply);
      return start;
    });
  }
  for (size_t index = 0; index < values.size(); ++index) {
    if (!stage->is_fresh(index)) values[index] = copy_of(values[index]);
  }
  return values;
}

Answer Engine::answer(const Question& question, Tensors& values, Execution& execution) {
  const std::span<const Tensor> last = std::span(values).last(question.subject_count);
  Tensors subjects(last.begin(), last.end());
  values.resize(values.size() - subjects.size());
  if (!question.loop) return copy_of(subjects[0]);  // It may be the caller's memory.
  const Tensors results = run_loop(question, std::move(subjects), execution);
  values.insert(values.end(), results.begin(), results.end());
  return types_of(results);
}

Tensors Engine::run_loop(const Question& question, Tensors inputs, Execution& execution) {
  const ir::Loop& loop = *question.loop;
  bool go = is_true(inputs[0]);
  inputs.erase(inputs.begin());
  std::vector<Tensors> collected(go ? loop.collected_count() : 0);
  for (const Stopwatch stopwatch; go;) {
    if (stopwatch.milliseconds() > 1000 * loop_timeout_) {
      fail(ErrorCode::timeout, "the loop '{}' has run for longer than loop_timeout, {} s",
           loop.body.nodes[0].origin->name, loop_timeout_);
    }
    const Tensors outputs = run(loop.body, inputs, execution, question.invariants);
    go = is_true(outputs[0]);
    std::copy_n(outputs.begin() + 1, loop.state_count, inputs.begin());
    for (size_t index = 0; index < collected.size(); ++index) {
      collected[index].push_back(outputs[1 + loop.state_count + index]);
    }
  }
  inputs.resize(loop.state_count);
  for (Tensors& parts : collected) inputs.push_back(stacked(std::move(parts)));
  return inputs;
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
