#include "execute/executor.h"

#include <algorithm>
#include <utility>

#include "execute/inputs.h"
#include "stopwatch.h"

namespace treadle::runtime {
namespace {

/// Each graph break may double the segments to compile.
constexpr int kPreparedBreaks = 4;

void add_visit(Visits& visits, const BoundSegment& segment, double repeats) {
  const auto visit = std::ranges::find_if(
      visits, [&](const Visit& earlier) { return earlier.segment.segment == segment.segment; });
  if (visit != visits.end()) {
    *visit = {segment, visit->repeats + repeats};
  } else if (visits.size() < SegmentCache::kMaxKept) {
    visits.push_back({segment, repeats});
  }
}

/// Where the context keeps the segment's last shapes.
std::vector<Reshaped>& last_shapes(const CompiledSegmentPointer& compiled, RunContext& context) {
  const auto known = context.reshaped.find(compiled);
  if (known != context.reshaped.end()) return known->second;
  std::erase_if(context.reshaped, [](const auto& entry) { return entry.first.expired(); });
  return context.reshaped[compiled];
}

const Reshaped* find_shapes(const CompiledSegmentPointer& compiled, const Integers& symbols,
                            RunContext& context) {
  if (symbols == compiled->at_hints().symbols) return &compiled->at_hints();
  std::vector<Reshaped>& shapes = last_shapes(compiled, context);
  const auto known = std::ranges::find(shapes, symbols, &Reshaped::symbols);
  if (known == shapes.end()) return nullptr;
  std::rotate(shapes.begin(), known, known + 1);
  return shapes.data();
}

/// A program that goes round a few shapes should allocate nothing. Only tables can be large, and
/// so they decide how many others stay.
const Reshaped& keep_latest(Reshaped latest, std::vector<Reshaped>& shapes) {
  constexpr size_t kMaxShapes = 8;
  constexpr size_t kMaxTableBytes = size_t{1} << 20U;
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(shapes.size(), kMaxShapes - 1); ++count) {
    for (const Tensor& table : shapes[count].tables) bytes += table.byte_size();
    if (bytes > std::min(kMaxTableBytes, memory_limit() / kMaxShapes)) break;
  }
  shapes.resize(count);
  return *shapes.insert(shapes.begin(), std::move(latest));
}

void show_observed(const Segment& segment, Tensors& outputs, const RunContext& context) {
  for (size_t index = 0; index < segment.observed.size(); ++index) {
    context.observer(segment.observed[index], outputs[segment.result_count() + index]);
  }
  outputs.resize(segment.result_count());
}

}  // namespace

template <typename Action>
auto Executor::with_first_segment(const std::map<std::string, Shape>& shapes,
                                  const Action& action) {
  Types types = input_types(model_->inputs, shapes);
  std::ranges::transform(model_->initial_state, std::back_inserter(types), ir::type_of);
  try {
    return RunControl().call(limits(std::nullopt),
                             [&] { return action(segments_.first(model_->graph, types)); });
  } catch (const Error& error) {
    throw blame_input_shapes(error, model_->inputs, types);
  }
}

void Executor::prepare(const std::map<std::string, Shape>& shapes) {
  Visits visits;
  with_first_segment(shapes, [&](const BoundSegment& segment) {
    Successor first{segment};
    first.next = successors(first.segment, segments_, kPreparedBreaks);
    prepare_tree(first, {}, kHostMemory, 1, visits);
  });
  const std::scoped_lock lock(mutex_);
  last_visits_.swap(visits);
}

std::optional<std::vector<Shape>> Executor::output_shapes(
    const std::map<std::string, Shape>& shapes) {
  const BoundSegment first = with_first_segment(shapes, [](BoundSegment found) { return found; });
  if (first->graph_break) return std::nullopt;
  const Types types = first->output_types(first.symbols);
  std::vector<Shape> result;
  for (const ir::TensorType& type : std::span(types).first(model_->outputs.size())) {
    result.emplace_back(type.shape.begin(), type.shape.end());
  }
  return result;
}

void Executor::run(RunContext& context) {
  context.may_compile = true;
  run_model(context, backends_.options().deadline);
  keep_visits(context);
}

bool Executor::run_if_compiled(RunContext& context) {
  context.may_compile = false;
  if (!run_model(context, backends_.options().deadline)) return false;
  keep_visits(context);
  return true;
}

void Executor::rehearse(RunContext& context) {
  context.may_compile = true;
  run_model(context, std::nullopt);
}

bool Executor::run_model(RunContext& context, std::optional<double> deadline) {
  ModelTensors& tensors = context.tensors;
  tensors.begin_run();
  context.visits.clear();
  context.pool.age();
  try {
    return context.control.call(limits(deadline), [&] {
      return run_graph(nullptr, {.carrying = tensors.carrying()},
                       {tensors.graph_inputs, tensors.graph_bindings, tensors.graph_outputs},
                       context);
    });
  } catch (const Error& error) {
    throw blame_input_shapes(error, model_->inputs, tensors.input_types());
  }
}

void Executor::keep_visits(RunContext& context) {
  if (context.watch) return;  // Observing changes what can be fused, so its plan is not the usual.
  const std::scoped_lock lock(mutex_);
  last_visits_.swap(context.visits);
}

Plan Executor::plan() {
  if (last_visits().empty()) prepare(smallest_shapes(model_->inputs));
  return compiler_.describe(last_visits());
}

void Executor::prepare_tree(const Successor& root, const GraphCall& call, MemoryId entry,
                            double repeats, Visits& visits) {
  const MemoryId exit = compiler_.compiled(root.segment, call, entry)->plan().exit;
  add_visit(visits, root.segment, repeats);
  for (const Successor& next : root.next) {
    // A branch that cannot be compiled is an error only for a run that takes it.
    attempt([&] {
      prepare_tree(next, call.continued_by(next, exit), exit, repeats * next.repeats, visits);
    });
  }
}

CompiledSegmentPointer Executor::compiled_for(RunContext& context, const BoundSegment& segment,
                                              const GraphCall& call, MemoryId entry) {
  if (CompiledSegmentPointer known = segment->compiled()) return known;
  const Stopwatch stopwatch;
  CompiledSegmentPointer compiled = compiler_.compiled(segment, call, entry);
  context.compile_milliseconds += stopwatch.milliseconds();
  return compiled;
}

template <typename Find>
std::optional<BoundSegment> Executor::run_segment(const Find& find, const GraphCall& call,
                                                  MemoryId& memory, const Operands& operands,
                                                  Tensors& carried, RunContext& context) {
  // This ends, because a segment that is made for these sizes admits them.
  while (true) {
    const BoundSegment segment = find();
    if (!context.may_compile && !(segment.segment && segment->compiled())) return std::nullopt;
    CompiledSegmentPointer compiled = compiled_for(context, segment, call, memory);
    Tensors results;
    const bool is_last = !segment->graph_break;
    if (!run_compiled(segment, compiled,
                      is_last ? operands : Operands{operands.inputs, {}, results}, context)) {
      continue;
    }
    add_visit(context.visits, segment, 1);
    memory = compiled->plan().exit;
    carried = std::move(results);
    return segment;
  }
}

bool Executor::run_graph(const GraphBreak* loop, const GraphCall& call, Operands operands,
                         RunContext& context) {
  const ir::SourceGraph& model = call.carrying != nullptr ? call.carrying->graph : model_->graph;
  const auto first = [&] {
    return loop != nullptr
               ? segments_.first(loop->loop->body, operands.inputs, loop, nullptr,
                                 context.on_miss())
               : segments_.first(model, operands.inputs, nullptr, context.watch, context.on_miss());
  };
  Tensors carried;
  MemoryId memory = call.memory;
  std::optional<BoundSegment> done = run_segment(first, call, memory, operands, carried, context);
  while (done && (*done)->graph_break) {
    const std::optional<ResolvedValue> resolved = resolve(*done, memory, carried, context);
    if (!resolved) return false;
    operands.inputs = carried;
    const auto next = [&] { return segments_.next(*done, *resolved, context.on_miss()); };
    done = run_segment(next, call, memory, operands, carried, context);
  }
  return done.has_value();
}

// No partition changes the segment's inputs, so after a failure it can simply start again.
bool Executor::run_compiled(const BoundSegment& segment, CompiledSegmentPointer& compiled,
                            const Operands& operands, RunContext& context) {
  const auto& [inputs, bindings, outputs] = operands;
  while (true) {
    std::optional<PartitionFailure> failure;
    const Reshaped* shapes = find_shapes(compiled, segment.symbols, context);
    if (shapes == nullptr) {
      if (!segment->admits(segment.symbols)) return false;
      Reshaped latest;
      failure = compiled->reshape(segment.symbols, latest);
      if (!failure) shapes = &keep_latest(std::move(latest), last_shapes(compiled, context));
    }
    if (shapes != nullptr) failure = compiled->run(*shapes, inputs, bindings, outputs, context);
    if (!failure) break;
    // A device that has failed gets a new workspace, and with it a new queue.
    context.workspaces.resize(backends_.size());
    if (failure->error) context.workspaces[failure->partition->backend].reset();
    compiled = compiler_.recover(*segment, *compiled, *failure);
  }
  show_observed(*segment, outputs, context);
  return true;
}

std::optional<ResolvedValue> Executor::resolve(const BoundSegment& segment, MemoryId memory,
                                               Tensors& values, RunContext& context) {
  const GraphBreak& graph_break = *segment->graph_break;
  const std::span<const Tensor> last = std::span(values).last(graph_break.subject_count);
  Tensors subjects(last.begin(), last.end());
  values.resize(values.size() - subjects.size());
  if (!graph_break.loop) return resolved_contents(subjects[0]);
  const std::optional<Tensors> results =
      run_loop(segment, {graph_break.loop.get(), memory}, std::move(subjects), context);
  if (!results) return std::nullopt;
  values.insert(values.end(), results->begin(), results->end());
  return types_of(*results);
}

RunLimits Executor::limits(std::optional<double> deadline) const {
  const Options& options = backends_.options();
  return {deadline, options.memory_limit, options.should_stop ? &options.should_stop : nullptr};
}

Visits Executor::last_visits() {
  const std::scoped_lock lock(mutex_);
  return last_visits_;
}

}  // namespace treadle::runtime
