#include "execute/segment_compiler.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>
#include <utility>

#include "core/undisturbed.h"
#include "execute/memory_need.h"
#include "partition/describe.h"

namespace treadle::runtime {
namespace {

/// Notes why the node leaves its backend, and gives it to the next that neither refuses it nor has
/// failed it. Returns false if there is none.
bool pass_on(size_t node, const std::string& why, std::span<const backend::Refusals> refusals,
             PartitionPlan& plan) {
  const size_t old = plan.assignment[node];
  plan.failures[node].push_back({old, why});
  for (size_t step = 1; step < refusals.size(); ++step) {
    const size_t next = (old + step) % refusals.size();
    if (plan.failure(node, next) != nullptr || refusals[next].contains(node)) continue;
    plan.assignment[node] = next;
    return true;
  }
  return false;
}

/// Passes on the nodes that their backend has claimed in the whole graph, but refuses in their
/// partition. Returns whether there were any.
bool pass_on_broken_claims(const BackendSet& backends, const ir::Graph& graph,
                           std::span<const CompiledPartition> partitions, PartitionPlan& plan) {
  std::vector<backend::Refusals> refusals;
  for (const Partition& partition : partitions) {
    const backend::Backend& backend = backends.backend(partition.backend);
    if (!backend.claims_subgraphs()) continue;
    for (const auto& [index, why] : backend.refusals(at_hints(partition.graph))) {
      if (refusals.empty()) refusals = backends.refusals(graph);
      if (pass_on(partition.nodes[index], why, refusals, plan)) continue;
      fail(ErrorCode::unsupported, "the chosen backends cannot run the node '{}': {} {}",
           partition.graph.nodes[index].origin->name, backends.name(partition.backend), why);
    }
  }
  return !refusals.empty();
}

std::vector<CompiledPartition> cut_by_plan(const BackendSet& backends, const ir::Graph& graph,
                                           const PartitionPlan& plan) {
  std::vector<size_t> loners;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const backend::Backend& backend = backends.backend(plan.assignment[node]);
    if (backend.needs_own_program(graph.nodes[node])) loners.push_back(node);
  }
  std::vector<CompiledPartition> partitions;
  for (Partition& partition : cut_into_partitions(graph, plan.assignment, loners)) {
    partitions.push_back({std::move(partition), nullptr});
  }
  return partitions;
}

std::vector<CompiledPartition> uncompiled_partitions(const BackendSet& backends,
                                                     const Segment& segment, PartitionPlan& plan) {
  std::vector<CompiledPartition> partitions;
  do {
    partitions = cut_by_plan(backends, segment.symbolic_graph(), plan);
  } while (pass_on_broken_claims(backends, segment.graph, partitions, plan));
  return partitions;
}

/// Another thread may be compiling for many seconds, which must not put off this one's deadline.
std::unique_lock<std::mutex> lock_interruptibly(std::mutex& mutex) {
  constexpr std::chrono::milliseconds kPause{1};
  std::unique_lock lock(mutex, std::defer_lock);
  for (; !lock.try_lock(); check_interrupt()) std::this_thread::sleep_for(kPause);
  return lock;
}

/// The median time of a run on zeros, which are valid as indices too. `failure` ends it early.
double time_on_zeros(const CompiledSegment& compiled, const ir::Graph& graph,
                     std::optional<PartitionFailure>& failure) {
  constexpr double kMilliseconds = 40;
  constexpr size_t kMinRuns = 4;
  Tensors inputs;
  for (const ir::ValueId input : graph.inputs) {
    inputs.emplace_back(graph.type(input).dtype, graph.shape(input));
  }
  const Reshaped& shapes = compiled.at_hints();
  inputs.resize(inputs.size() - shapes.tables.size());
  RunContext context;
  Tensors outputs;
  failure = compiled.run(shapes, inputs, {}, outputs, context);
  std::vector<double> times;
  for (const Stopwatch all; times.size() < kMinRuns || all.milliseconds() < kMilliseconds;) {
    if (failure) return kImpossible;
    undisturbed([&, &time = times.emplace_back()] {
      const Stopwatch one;
      failure = compiled.run(shapes, inputs, {}, outputs, context);
      time = one.milliseconds();
    });
  }
  const auto settled = std::span(times).subspan(times.size() / 3);  // The rest are warm-up.
  std::ranges::sort(settled);
  return settled[settled.size() / 2];
}

}  // namespace

CompiledSegmentPointer SegmentCompiler::compiled(const BoundSegment& bound, const GraphCall& call,
                                                 MemoryId entry) {
  const Segment& segment = *bound;
  if (CompiledSegmentPointer known = segment.compiled()) return known;
  const auto lock = lock_interruptibly(mutex_);
  if (CompiledSegmentPointer known = segment.compiled()) return known;
  check_constants_fit(segment.constants());
  // Only the CPU on its own makes the same choices for all sizes.
  if (backends_.size() > 1 || backends_.memory_of(0) != kHostMemory) {
    guard_magnitude(segment.symbolic_graph());
  }
  Programs programs;
  if (backends_.places_by_cost()) {
    calibration_.calibrate(segment.graph, [&](PartitionPlan plan) {
      return time_plan(segment, std::move(plan), programs);
    });
  }
  PartitionPlan plan = plan_segment(bound, call, entry, backends_, segments_, calibration_);
  segment.set_compiled(compile_with_fallback(segment, std::move(plan), programs));
  return segment.compiled();
}

CompiledSegmentPointer SegmentCompiler::recover(const Segment& segment,
                                                const CompiledSegment& failed,
                                                const PartitionFailure& failure) {
  const auto lock = lock_interruptibly(mutex_);
  if (segment.compiled().get() != &failed) return segment.compiled();  // Another thread was first.
  Programs programs;
  for (const CompiledPartition& partition : failed.partitions()) {
    if (&partition == failure.partition) continue;
    programs[{partition.backend, partition.nodes}] = partition.program;
  }
  PartitionPlan plan = failed.plan();
  if (failure.error) fall_back(segment.graph, failure, plan);
  segment.set_compiled(compile_with_fallback(segment, std::move(plan), programs));
  return segment.compiled();
}

Plan SegmentCompiler::describe(const Visits& visits) {
  const std::scoped_lock lock(mutex_);  // So no CompiledSegment is replaced meanwhile.
  std::vector<SegmentReport> reports;
  std::deque<std::pair<ir::Graph, std::vector<CompiledPartition>>> as_run;
  for (const auto& [segment, repeats] : visits) {
    const CompiledSegment& present = *segment->compiled();
    // After a fallback, it may no longer serve the shapes of that run.
    Reshaped shapes = present.at_hints();
    if (segment.symbols != shapes.symbols && segment->admits(segment.symbols)) {
      std::ignore = present.reshape(segment.symbols, shapes);
    }
    const auto& [graph, partitions] = as_run.emplace_back(
        at_symbols(segment->symbolic_graph(), shapes.symbols), present.partitions_at(shapes));
    reports.push_back({graph, present.plan(), partitions, repeats});
  }
  return describe_plan(reports, backends_, calibration_);
}

/// Gives each partition its Program, up to the first that fails.
std::optional<PartitionFailure> SegmentCompiler::compile(const Segment& segment,
                                                         std::vector<CompiledPartition>& partitions,
                                                         Programs& programs) {
  for (CompiledPartition& partition : partitions) {
    auto& program = programs[{partition.backend, partition.nodes}];
    Types outputs;
    for (const ir::ValueId output : partition.outputs)
      outputs.push_back(segment.graph.type(output));
    const std::optional<Error> error = catch_backend_error([&] {
      if (!program) program = backends_.backend(partition.backend).compile(partition.graph);
      check_run_fits(outputs, *program);
    });
    if (error) return PartitionFailure{&partition, error};
    partition.program = program;
  }
  return std::nullopt;
}

CompiledSegmentPointer SegmentCompiler::compile_with_fallback(const Segment& segment,
                                                              PartitionPlan plan,
                                                              Programs& programs) {
  std::vector<CompiledPartition> partitions = uncompiled_partitions(backends_, segment, plan);
  while (const std::optional<PartitionFailure> failure = compile(segment, partitions, programs)) {
    fall_back(segment.graph, *failure, plan);
    partitions = uncompiled_partitions(backends_, segment, plan);
  }
  return std::make_shared<const CompiledSegment>(backends_, segment, std::move(plan),
                                                 std::move(partitions));
}

/// Gives each of the partition's nodes to the next backend that supports it and has not failed it.
/// If memory ran short, it first gets a second try, with what was kept for other shapes given up.
void SegmentCompiler::fall_back(const ir::Graph& graph, const PartitionFailure& failure,
                                PartitionPlan& plan) {
  if (failure.error->code() == ErrorCode::out_of_memory &&
      !std::exchange(plan.has_made_room, true) && segments_.drop_other_shapes()) {
    return;
  }
  const Partition& partition = *failure.partition;
  const std::vector<backend::Refusals> refusals = backends_.refusals(graph);
  for (const size_t node : partition.nodes) {
    if (!pass_on(node, failure_text(*failure.error), refusals, plan)) throw Error(*failure.error);
  }
  const size_t replacement = plan.assignment[partition.nodes[0]];
  // The results cannot be left on a device that no longer computes any of them.
  if (plan.exit != kHostMemory && std::ranges::count(plan.assignment, plan.exit) == 0) {
    plan.exit = backends_.memory_of(replacement);
  }
  backends_.note_failure(partition, *failure.error, replacement);
}

/// A device's failure in a trial gets no warning: if the planner chooses that device anyway, the
/// real run fails too, and warns. Only a bug in treadle is reported here.
std::optional<double> SegmentCompiler::time_plan(const Segment& segment, PartitionPlan plan,
                                                 Programs& programs) {
  std::vector<CompiledPartition> partitions;
  std::optional<PartitionFailure> failure;
  std::optional<double> milliseconds;
  // The model may not accept zeros.
  attempt([&] {
    partitions = uncompiled_partitions(backends_, segment, plan);
    failure = compile(segment, partitions, programs);
    if (failure) return;
    const CompiledSegment trial(backends_, segment, std::move(plan), std::move(partitions));
    milliseconds = time_on_zeros(trial, segment.graph, failure);
  });
  if (failure && failure->error && failure->error->code() == ErrorCode::internal) {
    backend::warn(backends_.options(), fmt::format("a trial failed: {}", failure->error->what()));
  }
  return failure ? std::nullopt : milliseconds;
}

}  // namespace treadle::runtime
