#include "partition/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "backend/common/work.h"
#include "util/text.h"

namespace treadle::runtime {
namespace {

/// Each comparison works out the cost of the whole segment again.
constexpr size_t kMaxComparedPartitions = 64;

constexpr std::string_view kNoKernel = "read in place";

std::vector<std::string> methods_of(const CompiledPartition& partition) {
  std::vector<std::string> methods(partition.nodes.size(), std::string(kNoKernel));
  for (const backend::KernelInfo& kernel : partition.program->kernels()) {
    if (kernel.continues) continue;
    const auto& main = partition.graph.nodes[kernel.nodes[0]].origin;
    for (const size_t node : kernel.nodes) {
      const bool is_own = partition.graph.nodes[node].origin == main;
      methods[node] = is_own ? kernel.method : "fused into " + main->name;
    }
  }
  return methods;
}

class SegmentDescription {
 public:
  SegmentDescription(const SegmentReport& segment, BackendSet& backends,
                     const Calibration& calibration)
      : graph_(segment.graph),
        partitions_(segment.partitions),
        plan_(segment.plan),
        backends_(backends),
        times_(calibration.times(graph_)),
        refusals_(backends.refusals(graph_)),
        model_(graph_, backends.weigh(times_), plan_.boundary),
        memories_(graph_.values.size()),
        is_wanted_on_host_(graph_.values.size()) {
    const Boundary& boundary = plan_.boundary;
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      const bool stays = boundary.is_loop || std::ranges::count(boundary.carried_inputs, index) > 0;
      memories_[graph_.inputs[index]] = {stays ? settled_memory(index) : boundary.inputs[index]};
    }
    for (size_t index = 0; index < graph_.outputs.size(); ++index) {
      if (boundary.is_state(index) || boundary.outputs[index] != kHostMemory) continue;
      if (std::ranges::count(boundary.carried_outputs, index) > 0) continue;
      is_wanted_on_host_[graph_.outputs[index]] = true;
    }
    for (const CompiledPartition& partition : partitions_) {
      for (const ir::ValueId input : partition.inputs) {
        const size_t producer = graph_.values[input].producer;
        if (producer == ir::kNone || plan_.assignment[producer] == partition.backend) continue;
        is_wanted_on_host_[input] = true;
      }
    }
  }

  /// The partitions must be described in order.
  Plan::Step describe(const CompiledPartition& partition) {
    const Device& device = backends_.backend(partition.backend).device();
    Plan::Step result{.backend = device.backend,
                      .device = device.name,
                      .estimated_ms = times_[partition.backend].partition,
                      .nodes = describe_nodes(partition),
                      .transfers = describe_transfers(partition)};
    for (const size_t node : partition.nodes) {
      const double time = times_[partition.backend].nodes[node];
      if (time != kImpossible) result.estimated_ms += time;
    }
    for (const Plan::Transfer& copy : result.transfers) result.estimated_ms += copy.estimated_ms;
    return result;
  }

 private:
  /// Where a carried input, or one of a loop's body, is in each run or iteration after the first.
  MemoryId settled_memory(size_t input) const {
    const size_t producer = input < plan_.boundary.state_count
                                ? graph_.values[graph_.outputs[input + 1]].producer
                                : ir::kNone;
    if (producer != ir::kNone) return backends_.memory_of(plan_.assignment[producer]);
    for (const CompiledPartition& partition : partitions_) {
      if (std::ranges::count(partition.inputs, graph_.inputs[input]) == 0) continue;
      return backends_.memory_of(partition.backend);
    }
    return kHostMemory;
  }

  /// One entry for each node of the user's file. Of the primitives that it became, the one that
  /// does the most work speaks for it.
  std::vector<Plan::Node> describe_nodes(const CompiledPartition& partition) {
    const std::vector<std::string> methods = methods_of(partition);
    const std::vector<std::string> savings = savings_of(partition);
    std::vector<Plan::Node> nodes;
    std::map<const ir::Origin*, std::pair<size_t, double>> entries;
    for (size_t index = 0; index < partition.nodes.size(); ++index) {
      const ir::Node& node = graph_.nodes[partition.nodes[index]];
      const auto [entry, is_new] = entries.try_emplace(node.origin.get(), nodes.size(), -1);
      if (is_new) nodes.push_back({.name = node.origin->name, .op = node.origin->op});
      auto& [position, max_operations] = entry->second;
      add_inputs(node, nodes[position].inputs);
      const double operations = backend::work_of(graph_, node).operations;
      const bool is_first_kernel =
          nodes[position].method == kNoKernel && methods[index] != kNoKernel;
      if (operations <= max_operations && !is_first_kernel) continue;
      max_operations = operations;
      nodes[position].method = methods[index];
      nodes[position].reason = reason_for(partition.nodes[index], savings);
    }
    return nodes;
  }

  void add_inputs(const ir::Node& node, std::vector<std::string>& names) const {
    for (const ir::ValueId input : node.inputs) {
      const size_t producer = graph_.values[input].producer;
      if (producer == ir::kNone || graph_.nodes[producer].origin == node.origin) continue;
      const std::string& name = graph_.nodes[producer].origin->name;
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }

  /// For each backend, what the plan would lose if the partition went there.
  std::vector<std::string> savings_of(const CompiledPartition& partition) const {
    std::vector<std::string> savings(backends_.size());
    if (!backends_.places_by_cost()) return savings;
    const char* unit = backends_.options().preference == Preference::low_power ? "mJ" : "ms";
    const double cost = model_.cost(plan_.assignment);
    for (size_t other = 0; other < backends_.size(); ++other) {
      savings[other] = "cheaper than on " + backends_.name(other);
      if (partitions_.size() > kMaxComparedPartitions) continue;
      Assignment moved = plan_.assignment;
      for (const size_t node : partition.nodes) {
        if (times_[other].nodes[node] != kImpossible) moved[node] = other;
      }
      const double saving = model_.cost(moved) - cost;
      savings[other] = saving > 0 ? fmt::format("{:.3g} {} {}", saving, unit, savings[other])
                                  : "no dearer than on " + backends_.name(other);
    }
    return savings;
  }

  std::string reason_for(size_t node, const std::vector<std::string>& savings) {
    const size_t own = plan_.assignment[node];
    std::vector<std::string> reasons;
    for (size_t other = 0; other < backends_.size(); ++other) {
      if (const PartitionPlan::Failure* failure = plan_.failure(node, other)) {
        reasons.push_back(backends_.name(other) + " " + failure->text);
      } else if (other == own || (other > own && !backends_.places_by_cost())) {
        continue;
      } else if (refusals_[other].contains(node)) {
        reasons.push_back(backends_.name(other) + " " + refusals_[other].at(node));
      } else if (!savings[other].empty() && !plan_.failures.contains(node)) {
        reasons.push_back(savings[other]);
      }
    }
    if (!reasons.empty()) return join(reasons, "; ");
    return backends_.size() == 1 ? "the only backend" : "first in order";
  }

  std::vector<Plan::Transfer> describe_transfers(const CompiledPartition& partition) {
    const MemoryId memory = backends_.memory_of(partition.backend);
    std::vector<Plan::Transfer> transfers;
    const auto bring = [&](ir::ValueId value, MemoryId to) {
      const MemoryId device = to == kHostMemory ? *memories_[value].begin() : to;
      const size_t bytes = graph_.type(value).byte_size();
      if (!memories_[value].insert(to).second) return;
      transfers.push_back({to != kHostMemory, bytes, times_[device].transfer_of(bytes)});
    };
    for (const ir::ValueId input : partition.inputs) {
      if (memories_[input].contains(memory)) continue;
      bring(input, kHostMemory);
      bring(input, memory);
    }
    for (const ir::ValueId output : partition.outputs) {
      memories_[output] = {memory};
      if (is_wanted_on_host_[output]) bring(output, kHostMemory);
    }
    return transfers;
  }

  const ir::Graph& graph_;
  std::span<const CompiledPartition> partitions_;
  const PartitionPlan& plan_;
  BackendSet& backends_;
  std::vector<CostTable> times_;
  std::vector<backend::Refusals> refusals_;
  CostModel model_;
  std::vector<std::set<MemoryId>> memories_;
  std::vector<bool> is_wanted_on_host_;
};

/// The most bytes that are at once on their way from one partition to another.
size_t bytes_between_partitions(const ir::Graph& graph,
                                std::span<const CompiledPartition> partitions) {
  std::set<ir::ValueId> counted(graph.inputs.begin(), graph.inputs.end());
  counted.insert(graph.outputs.begin(), graph.outputs.end());
  std::set<ir::ValueId> live;
  size_t bytes = 0;
  size_t most = 0;
  for (size_t index = partitions.size(); index-- > 0;) {
    const CompiledPartition& partition = partitions[index];
    for (const ir::ValueId input : partition.inputs) {
      if (!counted.insert(input).second) continue;
      live.insert(input);
      bytes += graph.type(input).byte_size();
    }
    most = std::max(most, bytes);
    for (const ir::ValueId output : partition.outputs) {
      if (live.erase(output) > 0) bytes -= graph.type(output).byte_size();
    }
  }
  return most;
}

}  // namespace

Plan describe_plan(std::span<const SegmentReport> segments, BackendSet& backends,
                   const Calibration& calibration) {
  Plan result;
  std::vector<size_t> scratch_bytes(backends.size() + 1);
  for (const SegmentReport& segment : segments) {
    SegmentDescription description(segment, backends, calibration);
    for (const CompiledPartition& partition : segment.partitions) {
      result.steps.push_back(description.describe(partition));
      result.steps.back().repeats = segment.repeats;
      result.estimated_ms += segment.repeats * result.steps.back().estimated_ms;
      size_t& bytes = scratch_bytes[partition.backend];
      bytes = std::max(bytes, partition.program->scratch_bytes());
    }
    scratch_bytes.back() =
        std::max(scratch_bytes.back(), bytes_between_partitions(segment.graph, segment.partitions));
  }
  result.scratch_bytes = std::reduce(scratch_bytes.begin(), scratch_bytes.end());
  return result;
}

}  // namespace treadle::runtime
