// The part of the Executor that runs a loop which was not unrolled, one iteration after another.
#include <algorithm>

#include "eval/evaluate.h"
#include "execute/executor.h"
#include "ir/numbers.h"
#include "specialize/trip_count.h"

namespace treadle::runtime {
namespace {

/// Compiling for so many iterations does not count against the timeout. After that it does, or a
/// loop that needs new code for each would hardly ever end.
constexpr int64_t kTripsToCompile = 16;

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

std::optional<Tensors> Executor::run_loop(const BoundSegment& segment, GraphCall call,
                                          Tensors inputs, RunContext& context) {
  const GraphBreak& graph_break = *segment->graph_break;
  const ir::Loop& loop = *call.loop;
  bool goes_on = is_true(inputs[0]);
  inputs.erase(inputs.begin());
  std::vector<Tensors> collected(goes_on ? loop.collected_count() : 0);
  size_t collected_bytes = 0;
  const double timeout = backends_.options().loop_timeout;
  const double compiled_before = context.compile_milliseconds;
  double excused = 0;
  std::optional<int64_t> fixed_trips;
  int64_t trips = 0;
  BoundSegment first_body;
  Tensors outputs;
  for (const Stopwatch stopwatch; goes_on; ++trips, context.pool.age()) {
    if (trips <= kTripsToCompile) excused = context.compile_milliseconds - compiled_before;
    if (trips == 0) {
      first_body = segments_.first(loop.body, inputs, &graph_break, nullptr, context.on_miss());
      if (!first_body.segment || !first_body->compiled()) {
        if (!context.may_compile) return std::nullopt;
        call.iterations = static_cast<double>(count_trips(segment, first_body).value_or(1));
      }
      move_invariants(*compiled_for(context, first_body, call, call.memory), call, inputs, context);
    } else if (stopwatch.milliseconds() - excused > 1000 * timeout) {
      // The count goes by the first iteration's shapes, so a loop whose state grows may outrun it.
      if (!fixed_trips) fixed_trips = count_trips(segment, first_body).value_or(0);
      if (trips >= *fixed_trips) {
        fail(ErrorCode::timeout, "the loop '{}' has run for longer than loop_timeout, {} s",
             loop.body.nodes[0].origin->name, timeout);
      }
    }
    if (!run_graph(&graph_break, call, {inputs, {}, outputs}, context)) return std::nullopt;
    goes_on = is_true(outputs[0]);
    std::copy_n(outputs.begin() + 1, loop.state_count, inputs.begin());
    for (size_t index = 0; index < collected.size(); ++index) {
      collected[index].push_back(outputs[1 + loop.state_count + index]);
      collected_bytes += sizeof(Tensor) + collected[index].back().byte_size();
    }
    check_memory(collected_bytes, "what a loop collects");
  }
  inputs.resize(loop.state_count);
  for (Tensors& parts : collected) inputs.push_back(stacked(std::move(parts)));
  return inputs;
}

/// Copies each loop invariant to the memory that reads it, so that no iteration has to.
void Executor::move_invariants(const CompiledSegment& body, const GraphCall& call, Tensors& inputs,
                               RunContext& context) const {
  for (size_t index = call.loop->state_count; index < inputs.size(); ++index) {
    const MemoryId memory = body.first_use(index).value_or(call.memory);
    if (backends_.memory_of(inputs[index]) == memory) continue;
    // If this fails, the partition that reads the value will fail too, and fall back.
    attempt([&] {
      Tensor moved;
      context.pool.take(moved, ir::type_of(inputs[index]), backends_.space_of(memory));
      copy_elements(inputs[index], moved);
      inputs[index] = std::move(moved);
    });
  }
}

}  // namespace treadle::runtime
