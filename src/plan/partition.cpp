#include "plan/partition.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"

namespace treadle::plan {
namespace {

struct Placement {
  /// How often the longest way to the node changes backend. Nodes of one level on different
  /// backends cannot depend on each other, so each pair of level and backend can be one step.
  size_t level = 0;
  size_t backend = 0;
  std::string reason;

  std::pair<size_t, size_t> step() const { return {level, backend}; }
};

/// If all refuse, `backend` is past the last.
Placement place(const ir::Graph& graph, const ir::Node& node, const backend::Backends& backends) {
  std::vector<std::string> refusals;
  for (const auto& backend : backends) {
    const std::optional<std::string> refusal = backend->refusal(graph, node);
    if (!refusal) break;
    refusals.push_back(backend->device().backend + " " + *refusal);
  }
  return {.backend = refusals.size(),
          .reason = refusals.empty() ? "first in order" : join(refusals, " and ")};
}

std::vector<Placement> place_all(const ir::Graph& graph, const backend::Backends& backends) {
  std::vector<Placement> placements;
  std::map<std::string, std::string> refused;
  for (const ir::Node& node : graph.nodes) {
    Placement placement = place(graph, node, backends);
    if (placement.backend == backends.size()) {
      refused.try_emplace(
          node.origin->op + placement.reason,
          fmt::format("{} (node '{}': {})", node.origin->op, node.origin->name, placement.reason));
    }
    for (const ir::ValueId input : node.inputs) {
      const size_t producer = graph.values[input].producer;
      if (producer == ir::kNone) continue;
      const Placement& before = placements[producer];
      const size_t crossing = before.backend == placement.backend ? 0 : 1;
      placement.level = std::max(placement.level, before.level + crossing);
    }
    placements.push_back(std::move(placement));
  }
  if (refused.empty()) return placements;
  std::vector<std::string> list;
  list.reserve(refused.size());
  for (const auto& entry : refused) list.push_back(entry.second);
  fail(ErrorCode::unsupported, "the chosen backends cannot run {}; add 'cpu' to them", join(list));
}

}  // namespace

std::vector<Step> partition(const ir::Graph& graph, const backend::Backends& backends) {
  const std::vector<Placement> placements = place_all(graph, backends);
  struct Draft {
    std::set<ir::ValueId> inputs;
    std::set<ir::ValueId> outputs;
    std::vector<std::string> reasons;
  };
  std::map<std::pair<size_t, size_t>, Draft> drafts;
  const auto export_value = [&](ir::ValueId value) {
    const size_t producer = graph.values[value].producer;
    if (producer != ir::kNone) drafts[placements[producer].step()].outputs.insert(value);
  };

  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const auto step = placements[index].step();
    drafts[step].reasons.push_back(placements[index].reason);
    for (const ir::ValueId input : graph.nodes[index].inputs) {
      const ir::ValueInfo& info = graph.values[input];
      if (info.constant) continue;
      if (info.producer != ir::kNone && placements[info.producer].step() == step) continue;
      drafts[step].inputs.insert(input);
      export_value(input);
    }
  }
  std::ranges::for_each(graph.outputs, export_value);

  std::vector<Step> steps;
  for (auto& [key, draft] : drafts) {
    Step step{.backend = key.second,
              .inputs = {draft.inputs.begin(), draft.inputs.end()},
              .outputs = {draft.outputs.begin(), draft.outputs.end()},
              .reasons = std::move(draft.reasons)};
    step.graph = extract(graph, step.inputs, step.outputs);
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace treadle::plan
