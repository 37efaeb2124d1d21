#include "ir/loops/loop.h"

#include <algorithm>

#include "ir/loops/counted_loop.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// A loop that only counts is a Scan, unless it is shorter than this and can be unrolled.
constexpr int kMinScannedIterations = 17;

/// Iterations that are sure to happen are unrolled, up to this many, so that they fold and fuse,
/// and run without a wait between them.
constexpr int kMaxUnrolledIterations = 256;

/// Loops within loops multiply their iterations, so a loop also stops once it has added this much.
constexpr size_t kMaxUnrolledValues = 100'000;

/// Unrolling would tie the graph to one count of iterations, if that comes from such a value.
bool depends_on_symbols(const Value& x) {
  return x && (!are_constant(x.shape()) || (x.is_known() && !x.is_constant()));
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::shared_ptr<const Loop> make_loop(Composite body, const LoopCounts& counts,
                                      OriginPointer origin) {
  Loop loop{.state_count = counts.state};
  SourceGraph& graph = loop.body;
  graph.inputs.resize(counts.state + counts.invariants);
  graph.outputs.resize(1 + counts.state + counts.collected);
  for (ValueId& input : graph.inputs) input = graph.add_value();
  for (ValueId& output : graph.outputs) output = graph.add_value();
  graph.nodes.push_back({std::move(body), graph.inputs, graph.outputs, std::move(origin)});
  return std::make_shared<const Loop>(std::move(loop));
}

Values repeat(const std::shared_ptr<const Loop>& loop, Value go, Values state,
              const Values& invariants) {
  const bool is_symbolic = std::ranges::any_of(joined(state, invariants), depends_on_symbols);
  if (go.constant() && go.integer() != 0) {
    Values results =
        repeat_as_scan(*loop, state, invariants, is_symbolic ? 2 : kMinScannedIterations);
    if (!results.empty()) return results;
  }
  GraphBuilder& builder = go.builder();
  const auto try_iteration = [&] {
    return builder.if_known([&] { return expand(loop->body, builder, joined(state, invariants)); });
  };
  std::vector<Values> collected(loop->collected_count());
  const size_t max_values = builder.graph().values.size() + kMaxUnrolledValues;
  const int max_unrolled = is_symbolic ? 0 : kMaxUnrolledIterations;
  for (int iteration = 0; iteration < max_unrolled && go.constant() && go.integer() != 0;
       ++iteration) {
    if (builder.graph().values.size() > max_values) break;
    const Values outputs = try_iteration();
    if (outputs.empty()) break;
    go = outputs[0];
    std::copy_n(outputs.begin() + 1, state.size(), state.begin());
    for (size_t index = 0; index < collected.size(); ++index) {
      collected[index].push_back(unsqueeze(outputs[1 + state.size() + index], {0}));
    }
  }

  if (!go.constant() || go.integer() != 0) {
    const Values results = builder.run_loop(loop, joined(joined({go}, state), invariants));
    std::copy_n(results.begin(), state.size(), state.begin());
    for (size_t index = state.size(); index < results.size(); ++index) {
      collected[index - state.size()].push_back(results[index]);
    }
  }

  // A loop that never runs collects nothing, of the type that an iteration would have given.
  const Values example = !collected.empty() && collected[0].empty() ? try_iteration() : Values();
  Values results = state;
  for (const Values& parts : collected) {
    const Value like = example.empty() ? full(builder, {}, 0) : example[1 + results.size()];
    results.push_back(parts.empty() ? slice(unsqueeze(like, {0}), 0, 0, 0) : concat(parts, 0));
  }
  return results;
}

}  // namespace treadle::ir
