#include "import/onnx/graph_importer.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/limits.h"
#include "import/onnx/bfloat16.h"
#include "import/onnx/node_origin.h"
#include "import/onnx/operators.h"
#include "import/onnx/proto/node_order.h"
#include "ir/ops/random.h"

namespace treadle::onnx {
namespace {

using Attributes = std::vector<AttributeProto>;

const AttributeProto* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &AttributeProto::name);
  return found == attributes.end() ? nullptr : &*found;
}

/// For a domain that the model does not import, ONNX Runtime takes the newest version.
int64_t opset_of(std::string_view domain, const Opsets& opsets) {
  constexpr int64_t kNewestOpset = 29;
  const auto imported = opsets.find(domain);
  if (imported != opsets.end()) return imported->second;
  return domain.empty() ? kNewestOpset : 1;
}

class GraphImporter {
 public:
  /// What a graph inherits from the one around it, or from the call of its function.
  struct Scope {
    const Opsets& opsets;
    const Attributes& function_attributes;
    GraphImporter* parent = nullptr;
    int depth = 0;
  };

  GraphImporter(ImportContext& context, const Scope& scope) : context_(context), scope_(scope) {
    kNestingLimit.check(scope.depth);
  }

  ir::SourceGraph import(const GraphProto& proto) {
    context_.budget.spend(copied_bytes(proto));
    proto_ = &proto;
    bfloat16_names_ = bfloat16_names(proto);
    for (const TensorProto& initializer : proto.initializers) {
      const ir::ConstantPointer constant = context_.tensors.read(initializer);
      define(initializer.name, {constant->type, constant});
    }
    for (const ValueInfoProto* input : declared_inputs(proto)) {
      graph_.inputs.push_back(define(input->name));
    }
    for (const NodeProto* node : execution_order(proto)) add_node(*node);
    for (const ValueInfoProto& output : proto.outputs) graph_.outputs.push_back(read(output.name));
    advance_random_states();
    return std::move(graph_);
  }

 private:
  ir::ValueId define(std::string_view name, ir::ValueInfo info = {}) {
    const ir::ValueId value = graph_.add_value(std::move(info));
    require(names_.emplace(name, value).second, "two values are named '{}'", name);
    return value;
  }

  ir::ValueId read(std::string_view name) {
    if (const auto known = names_.find(name); known != names_.end()) return known->second;
    require(scope_.parent != nullptr, "nothing is named '{}'", name);
    captures_.push_back(scope_.parent->read(name));
    graph_.inputs.push_back(define(name));
    return graph_.inputs.back();
  }

  void add_node(const NodeProto& proto) {
    kNodeLimit.check(++context_.node_count);  // A graph that is passed to a function multiplies.
    ir::SourceNode node{.origin = origin_of(proto)};
    ++context_.operator_counts[node.origin->op];
    try {
      context_.budget.spend(copied_bytes(proto));
      NodeProto resolved = with_references_resolved(proto);
      for (std::string_view& input : resolved.inputs) {
        if (is_omitted(input)) input = std::string_view();
        node.inputs.push_back(input.empty() ? ir::kNone : read(input));
      }
      node.op = import_operator(std::move(resolved), node);
      for (const std::string_view output : proto.outputs) {
        node.outputs.push_back(output.empty() ? ir::kNone : define(output));
      }
    } catch (const Error& error) {
      throw node.origin->blame(error);
    }
    graph_.nodes.push_back(std::move(node));
  }

  NodeProto with_references_resolved(NodeProto node) const {
    for (AttributeProto& attribute : node.attributes) {
      if (attribute.reference.empty()) continue;
      if (const auto* given = find_attribute(scope_.function_attributes, attribute.reference)) {
        context_.budget.spend(copied_bytes(*given));
        const std::string_view name = attribute.name;
        attribute = *given;
        attribute.name = name;
      }
    }
    std::erase_if(node.attributes, [](const auto& left) { return !left.reference.empty(); });
    return node;
  }

  Composite import_operator(NodeProto proto, ir::SourceNode& node) {
    const std::string& name = node.origin->op;
    const auto entry = operator_table().find(name);
    if (entry == operator_table().end()) {
      if (const FunctionProto* function = context_.functions.find(proto)) {
        return call(*function, proto);
      }
      context_.unsupported.add(*node.origin);
      return {};
    }
    const int64_t opset = opset_of(proto.domain, scope_.opsets);
    const bool is_oldest = proto.domain.empty() && opset < 6;
    NodeReader reader(std::move(proto), node.origin, opset, context_.tensors,
                      {[&](const GraphProto& graph) { return import_subgraph(graph, node); },
                       [&](bool is_seeded) { return add_random_state(is_seeded, node); },
                       [&](std::string_view output) { return is_read(output); },
                       [&](std::string_view input) { return is_bfloat16(input); }});
    if (is_oldest) reader.ignore({"consumed_inputs"});  // It says what may be overwritten.
    try {
      Composite composite = entry->second(reader);
      reader.check_all_read();
      return composite;
    } catch (const Error& error) {
      context_.unsupported.add(*node.origin, error);
      return {};
    }
  }

  Subgraph import_subgraph(const GraphProto& proto, ir::SourceNode& node) {
    GraphImporter child(context_,
                        {scope_.opsets, scope_.function_attributes, this, scope_.depth + 1});
    auto graph = std::make_shared<const ir::SourceGraph>(child.import(proto));
    Subgraph subgraph{std::move(graph), node.inputs.size(), child.captures_.size()};
    for (const ValueInfoProto* input : declared_inputs(proto)) {
      subgraph.input_ranks.push_back(input->shape ? std::ssize(*input->shape) : 0);
    }
    node.inputs.insert(node.inputs.end(), child.captures_.begin(), child.captures_.end());
    return subgraph;
  }

  bool is_read(std::string_view name) {
    if (read_names_.empty()) {
      for (const ValueInfoProto& output : proto_->outputs) read_names_.insert(output.name);
      for (const NodeProto& node : proto_->nodes) {
        for (const std::string_view input : names_read(node)) read_names_.insert(input);
      }
    }
    return read_names_.contains(name);
  }

  bool is_omitted(std::string_view name) const {
    if (names_.contains(name)) return omitted_.contains(name);
    return scope_.parent != nullptr && scope_.parent->is_omitted(name);
  }

  bool is_bfloat16(std::string_view name) const {
    return bfloat16_names_.contains(name) ||
           (scope_.parent != nullptr && scope_.parent->is_bfloat16(name));
  }

  size_t add_random_state(bool is_seeded, ir::SourceNode& node) {
    if (scope_.depth > 0) {
      fail(ErrorCode::unsupported, "randomness within a subgraph or a function is not supported");
    }
    const auto [state, is_new] = random_states_.try_emplace(is_seeded);
    if (is_new) {
      graph_.inputs.push_back(state->second = graph_.add_value());
      if (!is_seeded) context_.unseeded_state = context_.initial_state.size();
      context_.initial_state.push_back(ir::first_random_state());
    }
    node.inputs.push_back(state->second);
    return node.inputs.size() - 1;
  }

  void advance_random_states() {
    for (const ir::ValueId state : std::span(graph_.inputs).last(random_states_.size())) {
      graph_.outputs.push_back(graph_.add_value());
      graph_.nodes.push_back(
          {[](const Arguments& in) { return next_random_state(in[0]); },
           {state},
           {graph_.outputs.back()},
           std::make_shared<ir::Origin>(ir::Origin{"the count of runs", "Add"})});
    }
  }

  Composite call(const FunctionProto& function, const NodeProto& node) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.is_tools_note()) continue;
      require(std::ranges::count(function.parameters, attribute.name) > 0 ||
                  find_attribute(function.defaults, attribute.name) != nullptr,
              "its function has no attribute '{}'", attribute.name);
    }
    for (const AttributeProto& each : function.defaults) context_.budget.spend(copied_bytes(each));
    Attributes attributes = node.attributes;
    attributes.insert(attributes.end(), function.defaults.begin(), function.defaults.end());
    Opsets opsets = function.opsets;
    opsets.insert(scope_.opsets.begin(), scope_.opsets.end());
    GraphImporter callee(context_, {opsets, attributes, nullptr, scope_.depth + 1});
    for (size_t index = 0; index < function.body.inputs.size(); ++index) {
      const bool is_given = index < node.inputs.size() && !node.inputs[index].empty();
      if (!is_given) callee.omitted_.insert(function.body.inputs[index].name);
    }
    const auto body = std::make_shared<const ir::SourceGraph>(callee.import(function.body));
    return [body](const Arguments& in) {
      Values inputs = in.all();
      inputs.resize(std::max(inputs.size(), body->inputs.size()));  // The last may be left out.
      return expand(*body, in.builder(), inputs);
    };
  }

  ImportContext& context_;
  Scope scope_;
  const GraphProto* proto_ = nullptr;
  ir::SourceGraph graph_;
  std::unordered_map<std::string_view, ir::ValueId> names_;
  std::unordered_set<std::string_view> bfloat16_names_;
  std::unordered_set<std::string_view> omitted_;     ///< The inputs that its function's call omits.
  std::unordered_set<std::string_view> read_names_;  ///< Filled in when it is first needed.
  std::map<bool, ir::ValueId> random_states_;        ///< By whether they are seeded.
  ir::ValueIds captures_;  ///< Values of the parent, in the order in which they became inputs.
};

}  // namespace

ir::SourceGraph import_graph(const GraphProto& graph, const Opsets& opsets,
                             ImportContext& context) {
  context.functions.check_calls(graph);
  const Attributes none;
  return GraphImporter(context, {opsets, none}).import(graph);
}

std::vector<const ValueInfoProto*> declared_inputs(const GraphProto& graph) {
  std::unordered_set<std::string_view> initialized;
  for (const TensorProto& initializer : graph.initializers) initialized.insert(initializer.name);
  std::vector<const ValueInfoProto*> inputs;
  for (const ValueInfoProto& input : graph.inputs) {
    if (!initialized.contains(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

}  // namespace treadle::onnx
