#include "import/onnx/proto/containers.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "import/onnx/node_origin.h"
#include "import/onnx/proto/node_order.h"

namespace treadle::onnx {
namespace {

/// An optional tensor is held as a sequence of one, and an optional sequence as the sequence.
enum class Kind : std::uint8_t { tensor, sequence, optional_tensor };
using Kinds = std::vector<Kind>;

bool is_container_operator(const NodeProto& node) {
  return node.domain.empty() &&
         (node.op_type.find("Sequence") != std::string_view::npos ||
          node.op_type.starts_with("Optional")) &&
         node.op_type != "ReverseSequence";
}

bool has_containers(const GraphProto& graph) {
  return std::ranges::any_of(graph.nodes, [](const NodeProto& node) {
    const auto within = [](const AttributeProto& x) { return x.graph && has_containers(*x.graph); };
    return is_container_operator(node) || std::ranges::any_of(node.attributes, within);
  });
}

class ContainerSplitter {
 public:
  ContainerSplitter(std::deque<std::string>& names, const ContainerSplitter* outer)
      : names_(names), outer_(outer) {}

  /// From the kinds of its first inputs, to those of its outputs.
  Kinds split(GraphProto& graph, const Kinds& inputs) {
    for (const TensorProto& constant : graph.initializers) kinds_[constant.name] = Kind::tensor;
    for (size_t index = 0; index < graph.inputs.size(); ++index) {
      kinds_[graph.inputs[index].name] = index < inputs.size() ? inputs[index] : Kind::tensor;
    }
    std::vector<NodeProto> nodes;
    for (const NodeProto* node : execution_order(graph)) nodes.push_back(split(*node));
    graph.nodes = std::move(nodes);

    Kinds outputs;
    for (const ValueInfoProto& output : graph.outputs) outputs.push_back(kind_of(output.name));
    graph.inputs = split(graph.inputs);
    graph.outputs = split(graph.outputs);
    return outputs;
  }

 private:
  Kind kind_of(std::string_view name) const {
    const auto known = kinds_.find(name);
    if (known != kinds_.end()) return known->second;
    return outer_ != nullptr ? outer_->kind_of(name) : Kind::tensor;
  }

  static std::string_view name_of(std::string_view name) { return name; }
  static std::string_view name_of(const ValueInfoProto& value) { return value.name; }

  template <typename Named>
  std::vector<Named> split(const std::vector<Named>& list) {
    std::vector<Named> result;
    for (const Named& each : list) {
      result.push_back(each);
      if (kind_of(name_of(each)) == Kind::tensor) continue;
      result.push_back({names_.emplace_back(fmt::format("the shapes in '{}'", name_of(each)))});
    }
    return result;
  }

  NodeProto split(NodeProto node) {
    Kinds inputs;
    for (const std::string_view input : node.inputs) inputs.push_back(kind_of(input));
    const Kinds outputs = is_container_operator(node) ? adapt(node, inputs) : pass_on(node, inputs);
    node.inputs = split(node.inputs);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      const Kind kind = index < outputs.size() ? outputs[index] : Kind::tensor;
      if (kind != Kind::tensor && node.outputs[index].empty()) {
        node.outputs[index] = names_.emplace_back(fmt::format("unread output {}", names_.size()));
      }
      kinds_[node.outputs[index]] = kind;
    }
    node.outputs = split(node.outputs);
    return node;
  }

  /// Gives the kinds of the outputs of its last graph.
  Kinds split_subgraphs(NodeProto& node, const Kinds& inputs) {
    std::optional<Kinds> outputs;
    for (AttributeProto& attribute : node.attributes) {
      if (!attribute.graph) continue;
      const auto graph = std::make_shared<GraphProto>(*attribute.graph);
      const Kinds own = ContainerSplitter(names_, this).split(*graph, inputs);
      require(outputs.value_or(own) == own, "the branches of '{}' give different types",
              origin_of(node)->name);
      outputs = own;
      attribute.graph = graph;
    }
    return outputs.value_or(Kinds());
  }

  /// For an operator that at most hands containers on.
  Kinds pass_on(NodeProto& node, const Kinds& inputs) {
    if (node.op_type == "Identity") return inputs;
    const bool is_loop = node.op_type == "Loop";
    if (!is_loop && std::ranges::count(inputs, Kind::tensor) < std::ssize(inputs)) {
      fail(ErrorCode::unsupported, "a sequence or an optional as an input of {} is not supported",
           node.op_type);
    }
    Kinds outputs = split_subgraphs(node, is_loop ? inputs : Kinds());
    if (is_loop && !outputs.empty()) outputs.erase(outputs.begin());
    return outputs;
  }

  /// For an operator on containers. The attribute "containers" tells it which inputs are such.
  Kinds adapt(NodeProto& node, const Kinds& inputs) {
    AttributeProto containers{.name = "containers"};
    for (const Kind kind : inputs) containers.integers.push_back(kind == Kind::tensor ? 0 : 1);
    const std::string_view op = node.op_type;
    const Kind first = inputs.empty() ? Kind::tensor : inputs[0];

    if (op == "OptionalGetElement" && first != Kind::optional_tensor) {
      node.op_type = "Identity";
      return inputs;
    }
    Kind result = Kind::sequence;
    if (op == "Optional") {
      const bool is_sequence =
          std::ranges::any_of(node.attributes, &AttributeProto::names_sequence);
      result = is_sequence || first == Kind::sequence ? Kind::sequence : Kind::optional_tensor;
    } else if (op.starts_with("Optional") || op == "SequenceAt" || op == "SequenceLength" ||
               op == "ConcatFromSequence") {
      result = Kind::tensor;
    }
    split_subgraphs(node, {});
    node.attributes.push_back(std::move(containers));
    return Kinds(node.outputs.size(), result);
  }

  std::deque<std::string>& names_;
  const ContainerSplitter* outer_;
  std::unordered_map<std::string_view, Kind> kinds_;
};

}  // namespace

void split_containers(GraphProto& graph, std::deque<std::string>& names) {
  if (!has_containers(graph)) return;
  const Kinds outputs = ContainerSplitter(names, nullptr).split(graph, {});
  if (std::ranges::count(outputs, Kind::tensor) < std::ssize(outputs)) {
    fail(ErrorCode::unsupported, "sequences and optionals as outputs are not supported");
  }
}

}  // namespace treadle::onnx
