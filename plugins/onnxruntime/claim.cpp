#include "onnxruntime/claim.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "common/report.h"
#include "onnxruntime/onnx_writer.h"
#include "treadle/error.h"

namespace treadle::plugins::ort {
namespace {

/// Whether a provider has taken a node of its subgraphs.
bool is_taken_within(const OrtNode* node) {
  for (const auto& [name, subgraph] : subgraphs_of(node)) {
    for (const OrtNode* inner : nodes_of(subgraph)) {
      if (!provider_of(inner).empty() || is_taken_within(inner)) return true;
    }
  }
  return false;
}

/// Why the host cannot give the node away, if it cannot.
std::optional<std::string> unavailable_reason(const OrtNode* node) {
  if (!provider_of(node).empty()) return std::string(provider_of(node)) + " has taken it";
  if (!passes_captures() && !std::ranges::all_of(captures_of(node), is_constant)) {
    return "it needs ONNX Runtime 1.27";
  }
  if (is_taken_within(node)) return "its subgraphs are partitioned by themselves";
  return std::nullopt;
}

/// Asks the library, so that there is no second list of what it supports.
std::optional<std::string> unsupported_reason(const Fragment& fragment) {
  for (const OrtNode* node : fragment.nodes) {
    if (auto reason = unavailable_reason(node)) return reason;
  }
  try {
    write_outline(fragment).load();
    return std::nullopt;
  } catch (const Error& error) {
    return reason_in(error.what(), operator_of(fragment.nodes.front()));
  } catch (const HostError& error) {
    return error.what();
  }
}

bool has_only_plain_operands(const OrtNode* node) {
  const auto is_plain = [](const OrtValueInfo* value) {
    return value == nullptr || is_constant(value) || is_plain_tensor(value);
  };
  return std::ranges::all_of(values_read_by(node), is_plain) &&
         std::ranges::all_of(outputs_of(node), is_plain);
}

/// Only plain tensors can pass between the host and treadle. So nodes that hand each other anything
/// else, such as a sequence, form a *unit*, which is taken whole or not at all.
class Partitioner {
 public:
  explicit Partitioner(const OrtGraph* graph) : graph_(graph) {
    for (const OrtNode* node : nodes_of(graph)) add_vertex(node);
    for (const auto& [root, members] : units()) {
      if (auto reason = unsupported_reason(fragment_of(members))) leave(root, *reason);
    }
    do {
      assign_waves();
    } while (leave_a_torn_unit());
  }

  Claim result() const {
    Claim claim;
    std::map<size_t, Indices> waves;
    for (size_t index = 0; index < vertices_.size(); ++index) {
      const Vertex& vertex = vertices_[index];
      if (vertex.reason) {
        claim.left.emplace_back(vertex.node, *vertex.reason);
      } else {
        waves[vertex.wave].push_back(index);
      }
    }
    for (const auto& [wave, members] : waves) {
      Fragment fragment = fragment_of(members);
      if (!fragment.outputs.empty()) {
        claim.partitions.push_back(std::move(fragment.nodes));
        continue;
      }
      for (const OrtNode* node : fragment.nodes) claim.left.emplace_back(node, "it has no effect");
    }
    return claim;
  }

 private:
  using Indices = std::vector<size_t>;

  struct Use {
    const OrtValueInfo* value;
    size_t reader;
  };

  struct Vertex {
    const OrtNode* node;
    size_t unit;  ///< An earlier vertex of its unit, or itself if it is the first.
    std::vector<Use> uses = {};
    std::optional<std::string> reason = {};  ///< Why it is left to the host, if it is.
    size_t wave = 0;  ///< The nodes that are taken of a wave are a partition.
  };

  void add_vertex(const OrtNode* node) {
    const size_t index = vertices_.size();
    vertices_.push_back({node, index});
    for (const OrtValueInfo* value : values_read_by(node)) {
      const auto producer = producers_.find(name_of(value));
      if (producer == producers_.end()) continue;
      vertices_[producer->second].uses.push_back({value, index});
      if (is_plain_tensor(value)) continue;
      const size_t one = root_of(producer->second);
      const size_t other = root_of(index);
      vertices_[std::max(one, other)].unit = std::min(one, other);
    }
    for (const OrtValueInfo* value : outputs_of(node)) producers_[name_of(value)] = index;
  }

  size_t root_of(size_t index) const {
    while (vertices_[index].unit != index) index = vertices_[index].unit;
    return index;
  }

  std::map<size_t, Indices> units() const {
    std::map<size_t, Indices> members;
    for (size_t index = 0; index < vertices_.size(); ++index) {
      members[root_of(index)].push_back(index);
    }
    return members;
  }

  Fragment fragment_of(const Indices& members) const {
    Fragment fragment{graph_};
    for (const size_t index : members) {
      const Vertex& vertex = vertices_[index];
      fragment.nodes.push_back(vertex.node);
      for (const OrtValueInfo* value : outputs_of(vertex.node)) {
        if (value == nullptr) continue;
        const auto is_outside = [&](const Use& use) {
          return use.value == value && !std::ranges::binary_search(members, use.reader);
        };
        if (get<bool>(api().ValueInfo_IsGraphOutput, value) ||
            std::ranges::any_of(vertex.uses, is_outside)) {
          fragment.outputs.push_back(value);
        }
      }
    }
    return fragment;
  }

  void leave(size_t root, const std::string& reason) {
    for (size_t index = root; index < vertices_.size(); ++index) {
      if (root_of(index) == root) vertices_[index].reason = reason;
    }
  }

  /// A new wave begins wherever the host reads a result of ours. No fewer can do.
  void assign_waves() {
    const auto gap = [&](const Vertex& producer, const Use& use) -> size_t {
      return !producer.reason && vertices_[use.reader].reason ? 1 : 0;
    };
    for (Vertex& vertex : vertices_) vertex.wave = 0;
    for (const Vertex& vertex : vertices_) {
      for (const Use& use : vertex.uses) {
        size_t& wave = vertices_[use.reader].wave;
        wave = std::max(wave, vertex.wave + gap(vertex, use));
      }
    }
    // Each node then goes as late as it can, so that weights are dequantised where they are used.
    for (auto vertex = vertices_.rbegin(); vertex != vertices_.rend(); ++vertex) {
      if (vertex->reason || vertex->uses.empty()) continue;
      vertex->wave = SIZE_MAX;
      for (const Use& use : vertex->uses) {
        vertex->wave = std::min(vertex->wave, vertices_[use.reader].wave - gap(*vertex, use));
      }
    }
  }

  bool leave_a_torn_unit() {
    for (size_t index = 0; index < vertices_.size(); ++index) {
      const size_t root = root_of(index);
      if (vertices_[index].reason || vertices_[index].wave == vertices_[root].wave) continue;
      leave(root, "a value that is no plain tensor would pass between two partitions");
      return true;
    }
    return false;
  }

  const OrtGraph* graph_;
  std::vector<Vertex> vertices_;
  std::unordered_map<std::string_view, size_t> producers_;
};

}  // namespace

Claim claim(const OrtGraph* graph) { return Partitioner(graph).result(); }

bool is_taken_with_parent(const OrtGraph* subgraph, const OrtNode* parent) {
  if (has_only_plain_operands(parent)) return !unsupported_reason({subgraph, {parent}, {}});
  // The rest of the parent's unit is out of sight, so only the plain nodes within can be judged.
  return std::ranges::none_of(nodes_of(subgraph), [&](const OrtNode* node) {
    return has_only_plain_operands(node) && unsupported_reason({subgraph, {node}, {}});
  });
}

std::string_view provider_of(const OrtNode* node) {
  const char* name = get<const char*>(api().Node_GetEpName, node);
  return name == nullptr ? "" : name;
}

}  // namespace treadle::plugins::ort
