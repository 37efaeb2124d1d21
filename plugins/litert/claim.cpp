#include "litert/claim.h"

#include <algorithm>
#include <set>

#include "common/report.h"
#include "treadle/error.h"

namespace treadle::plugins::litert {
namespace {

/// Nodes that the host would join, and those of their results that it needs.
struct Group {
  Indices nodes;
  Indices results;
};

Indices to_indices(const host::IntArray* array) {
  return {elements(array).begin(), elements(array).end()};
}

class Claimer {
 public:
  Claimer(const Graph& graph, const Options& options)
      : graph_(graph), options_(options), callees_(*graph.context) {
    for (const Node& node : graph.nodes) {
      nodes_[node.index] = &node;
      for (const int output : node.outputs) producers_[output] = &node;
    }
    for (const Group& group : groups())
      needed_by_host_.insert(group.results.begin(), group.results.end());
  }

  /// Most models are taken whole, so single nodes are tried only once that has failed.
  Claim claim() {
    if (const std::vector<Group> whole = groups(); whole.size() == 1) {
      const auto take_whole = [&] { add_partition(whole[0], true); };
      if (!failure_of(take_whole)) return std::move(claim_);
    }
    for (const Node& node : graph_.nodes) {
      if (const auto reason = failure_of([&] { try_alone(node); })) leave(node, *reason);
    }
    while (!add_partitions()) {
      claim_.nodes.clear();
      claim_.partitions.clear();
    }
    return std::move(claim_);
  }

 private:
  template <typename Action>
  static std::optional<std::string> failure_of(const Action& action) {
    try {
      action();
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  /// Of the nodes that have not been left.
  std::vector<Group> groups() const {
    Indices indices;
    for (const auto& [index, node] : nodes_) indices.push_back(index);
    host::DelegateParams* list = nullptr;
    int count = 0;
    check(graph_.context->PreviewDelegatePartitioning(
              graph_.context, host::make_array(indices).get(), &list, &count),
          "partition the graph");
    std::vector<Group> result;
    for (const host::DelegateParams& params : std::span(list, count)) {
      result.push_back({to_indices(params.nodes_to_replace), to_indices(params.output_tensors)});
    }
    return result;
  }

  void leave(const Node& node, const std::string& reason) {
    claim_.left.try_emplace(node.name, reason_in(reason, node.name));
    needed_by_host_.insert(node.inputs.begin(), node.inputs.end());
    nodes_.erase(node.index);
  }

  /// A group can fail though each of its nodes has passed. Leaving it may regroup the others.
  bool add_partitions() {
    for (const Group& group : groups()) {
      const auto reason = failure_of([&] { add_partition(group, false); });
      if (!reason) continue;
      for (const int index : group.nodes) leave(*nodes_.at(index), *reason);
      return false;
    }
    return true;
  }

  void add_partition(Group group, bool is_whole) {
    std::erase_if(group.results, [&](int tensor) {
      return is_unpacked_weight(tensor) && !needed_by_host_.contains(tensor);
    });
    claim_.partitions[group.nodes.front()] = make_partition(group, options_, is_whole);
    claim_.nodes.insert(claim_.nodes.end(), group.nodes.begin(), group.nodes.end());
  }

  /// Where `cpu` or `reference` may be used, a node can run if it can be imported.
  void try_alone(const Node& node) {
    const auto is_opencl = [](const std::string& name) {
      return name.starts_with("opencl") || name == "GpuAcc";
    };
    Options options{.backends = {"reference"}, .tuning = Tuning::none, .cache = false};
    if (!options_.backends.empty() && std::ranges::all_of(options_.backends, is_opencl)) {
      options = options_;
    }
    make_partition({{node.index}, {node.outputs.begin(), node.outputs.end()}}, options, false);
  }

  std::shared_ptr<Partition> make_partition(const Group& group, const Options& options,
                                            bool is_whole) {
    if (!is_whole && std::ranges::any_of(group.nodes, [&](int at) { return uses_resource(at); })) {
      refuse(kSharedVariables);
    }
    const Graph part = cut_out(group);
    WrittenModel written = write_model(part, callees_);
    // Neither side can reach the other's resource variables, so all their uses must be on one.
    const bool is_model = is_whole && callees_.subgraph_count() == 1 + written.callees.size();
    if (written.has_resources && !is_model) refuse(kSharedVariables);
    const bool is_settled =
        std::ranges::all_of(part.inputs, [&](int input) { return has_real_shape(input); });
    return std::make_shared<Partition>(part, std::move(written), options, is_settled);
  }

  /// The group as a graph. It unpacks its own weights, so that they stay constants to treadle.
  Graph cut_out(const Group& group) const {
    Graph part{graph_.context};
    std::set<int> known;
    for (const int index : group.nodes) add_node(*nodes_.at(index), part, known);
    const auto is_variable = [&](int tensor) { return graph_.tensor(tensor).is_variable; };
    std::ranges::remove_copy_if(group.results, std::back_inserter(part.outputs), is_variable);
    std::ranges::copy_if(known, std::back_inserter(part.outputs), is_variable);
    return part;
  }

  /// `known` are the tensors that `part` has so far.
  void add_node(const Node& node, Graph& part, std::set<int>& known) const {
    if (node.name == "DELEGATE") refuse("another delegate has it");
    if (has_shape_without_data(node)) refuse("its second input has no data");
    for (const int input : node.inputs) {
      if (input == host::kOptionalTensor || is_constant(input) || known.contains(input)) continue;
      if (is_unpacked_weight(input)) {
        add_node(*producers_.at(input), part, known);
      } else {
        part.inputs.push_back(input);
        known.insert(input);
      }
    }
    for (const int output : node.outputs) {
      if (output == host::kOptionalTensor) refuse("an output of it is left out");
      known.insert(output);
    }
    part.nodes.push_back(node);
  }

  /// Old files have such a RESHAPE. The host allows an input without data for that operator alone.
  bool has_shape_without_data(const Node& node) const {
    if (node.name != "RESHAPE" || node.inputs.size() != 2) return false;
    const int shape = node.inputs[1];
    return shape >= 0 && !is_constant(shape) && !producers_.contains(shape) &&
           elements(graph_.tensor(shape).dims).size() != 1;
  }

  bool is_constant(int tensor) const {
    return graph_.tensor(tensor).allocation_type == host::AllocationType::constant;
  }

  /// Whether nodes that we take make it from weights that are stored sparse, as halves, or both.
  bool is_unpacked_weight(int tensor) const {
    for (const std::string_view step : {"DEQUANTIZE", "DENSIFY"}) {
      const auto producer = producers_.find(tensor);
      if (producer == producers_.end()) return false;
      const Node& node = *producer->second;
      if (node.name != step) continue;
      if (!nodes_.contains(node.index) || node.inputs.size() != 1 || node.inputs[0] < 0) break;
      tensor = node.inputs[0];
      if (is_constant(tensor)) return true;
    }
    return false;
  }

  bool uses_resource(int index) const {
    const auto is_resource = [&](int tensor) {
      return tensor >= 0 && graph_.tensor(tensor).type == host::Type::resource;
    };
    const Node& node = *nodes_.at(index);
    return std::ranges::any_of(node.inputs, is_resource) ||
           std::ranges::any_of(node.outputs, is_resource);
  }

  /// A free axis starts at 1, which suits a batch but not a picture's side. A file may also give no
  /// shape at all for a computed tensor.
  bool has_real_shape(int index) const {
    const host::Tensor& tensor = graph_.tensor(index);
    if (elements(tensor.dims).empty()) return !producers_.contains(index);
    const std::span<const int> sizes = elements(tensor.dims_signature);
    return sizes.empty() || std::count(sizes.begin() + 1, sizes.end(), -1) == 0;
  }

  static constexpr const char* kSharedVariables = "LiteRT may need its variables too";

  const Graph& graph_;
  const Options& options_;
  Callees callees_;
  std::map<int, const Node*> nodes_;      ///< Those that have not been left, by their index.
  std::map<int, const Node*> producers_;  ///< By the tensor's index.
  std::set<int> needed_by_host_;          ///< The subgraph's outputs, and what its own nodes read.
  Claim claim_;
};

}  // namespace

Claim claim_nodes(const Graph& graph, const Options& options) {
  return Claimer(graph, options).claim();
}

}  // namespace treadle::plugins::litert
