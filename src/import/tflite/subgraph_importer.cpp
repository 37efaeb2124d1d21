#include "import/tflite/subgraph_importer.h"

#include <algorithm>

#include "core/limits.h"
#include "eval/evaluate.h"
#include "import/tflite/operators.h"
#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/block_quantization.h"
#include "ir/ops/random.h"
#include "tflite_schema.h"

namespace treadle::tflite {
namespace {

/// The variable that all random operators without a seed share.
constexpr std::string_view kUnseededState = "unseeded draws";

Integers indices_in(const FlatTable& table, int field) {
  return table.list<std::int32_t, int64_t>(field);
}

template <typename List>
const auto& element(const List& list, int64_t index, std::string_view what) {
  require(index >= 0 && index < std::ssize(list), "there is no {} {}", what, index);
  return list[index];
}

/// No bytes of the file stand for it, so it is charged to the budget of `table`.
Tensor zero_state(const TensorDescription& tensor, const FlatTable& table) {
  const std::vector<double>& zero_points = tensor.encoding.zero_points;
  const ir::TensorType type{tensor.encoding.dtype, tensor.shape};
  kFoldLimit.check(type.size());
  table.spend(type.byte_size());
  if (zero_points.empty() || zero_points[0] == 0) return {type.dtype, type.shape};
  const Tensor zero = ir::tensor_of<double>({zero_points[0]}, type.dtype, Shape(type.rank(), 1));
  return eval::evaluate(ir::Broadcast{type.shape}, {&zero, 1})[0];
}

/// The graph, with `variables` in place of its own as its last inputs and outputs.
GraphPointer with_variables(const ImportedGraph& callee, const std::vector<Variable>& variables) {
  const ir::SourceGraph& own = callee.graph;
  const size_t first_input = own.inputs.size() - callee.variables.size();
  const size_t first_output = own.outputs.size() - callee.variables.size();
  auto graph = std::make_shared<ir::SourceGraph>(own);
  graph->inputs.resize(first_input);
  graph->outputs.resize(first_output);
  for (const Variable& variable : variables) {
    const size_t index = std::ranges::find(callee.variables, variable.name, &Variable::name) -
                         callee.variables.begin();
    const bool is_used = index < callee.variables.size();
    graph->inputs.push_back(is_used ? own.inputs[first_input + index] : graph->add_value());
    graph->outputs.push_back(is_used ? own.outputs[first_output + index] : graph->inputs.back());
  }
  return graph;
}

class SubgraphImporter {
 public:
  SubgraphImporter(ImportContext& context, int64_t index, int depth)
      : context_(context),
        table_(element(context.subgraphs, index, "subgraph")),
        tensor_tables_(table_.tables(schema::SubGraph::tensors)),
        index_(index),
        depth_(depth) {
    kNestingLimit.check(depth);
  }

  /// `handles` names the variables whose handles the first inputs are, and is empty for others.
  ImportedGraph import(const std::vector<std::string>& handles) {
    for (const int64_t input : indices_in(table_, schema::SubGraph::inputs)) {
      const size_t position = graph_.inputs.size();
      if (position < handles.size()) handles_[input] = handles[position];
      graph_.inputs.push_back(values_[input] = graph_.add_value());
    }
    for (const FlatTable& node : table_.tables(schema::SubGraph::operators)) add_node(node);
    std::vector<std::string> output_handles;
    for (const int64_t output : indices_in(table_, schema::SubGraph::outputs)) {
      graph_.outputs.push_back(read(output));
      output_handles.push_back(handles_[output]);
    }
    for (const Variable& used : variables_) graph_.outputs.push_back(present_values_[used.name]);
    return {std::move(graph_), std::move(variables_), std::move(output_handles), node_count_,
            nesting_};
  }

  std::vector<TensorInfo> describe_all(int field) {
    std::vector<TensorInfo> list;
    for (const int64_t index : indices_in(table_, field)) {
      list.push_back(tensor(index).info);
      list.back().stored = {
          static_cast<std::int32_t>(index),
          tensor_tables_[index].list<std::int32_t, int64_t>(schema::Tensor::shape)};
      table_.spend(list.back().name.size());
    }
    return list;
  }

 private:
  std::string_view tensor_name(int64_t index) const {
    return element(tensor_tables_, index, "tensor").bytes(schema::Tensor::name);
  }

  const TensorDescription& tensor(int64_t index) {
    if (const auto known = tensors_.find(index); known != tensors_.end()) return known->second;
    const std::string_view name = tensor_name(index);
    try {
      auto description = describe_tensor(tensor_tables_[index], context_.buffers, context_.file);
      if (description.constant)
        context_.model.weight_bytes += description.constant->type.byte_size();
      return tensors_[index] = std::move(description);
    } catch (const Error& error) {
      fail(error.code(), "tensor '{}': {}", name, error.what());
    }
  }

  /// The variable's present value. It starts as `initial` if this is its first use.
  ir::ValueId& variable(const std::string& name, const std::function<Tensor()>& initial) {
    if (!present_values_.contains(name)) {
      variables_.push_back({name, initial()});
      graph_.inputs.push_back(present_values_[name] = graph_.add_value());
    }
    return present_values_[name];
  }

  ir::ValueId& variable_tensor(int64_t index) {
    return variable(fmt::format("tensor {} of {}", index, index_),
                    [&] { return zero_state(tensor(index), table_); });
  }

  /// One that is an input of the subgraph is the caller's to keep, and so is no state of ours.
  void update_variable(int64_t index, ir::ValueId value) {
    require(tensor(index).is_variable, "tensor '{}' should be a variable", tensor_name(index));
    (values_.contains(index) ? values_[index] : variable_tensor(index)) = value;
  }

  ir::ValueId read(int64_t index) {
    if (const auto known = values_.find(index); known != values_.end()) return known->second;
    if (tensor(index).is_variable) return variable_tensor(index);
    return values_[index] = tensor(index).blocks ? add_dequantized(index) : add_constant(index);
  }

  ir::ValueId add_constant(int64_t index) {
    const ir::ConstantPointer& constant = tensor(index).constant;
    require(constant != nullptr, "tensor '{}' is read before it is computed", tensor_name(index));
    return graph_.add_value({constant->type, constant});
  }

  ir::ValueId add_dequantized(int64_t index) {
    const auto [scales, zero_points, size] = *tensor(index).blocks;
    const auto dequantize = [block_size = size](const ir::Arguments& in) {
      const auto as_rows = [&](const ir::Value& x) {
        return x ? reshape(x, {in[0].size() / std::max<int64_t>(in[0].size(-1), 1), -1}) : x;
      };
      const ir::BlockQuantized matrix{.codes = as_rows(in[0]),
                                      .bits = stored_bits(in[0]),
                                      .length = in[0].size(-1),
                                      .block_size = block_size,
                                      .scales = as_rows(cast(in[1], DataType::float32)),
                                      .zero_points = as_rows(in[2])};
      return reshape(ir::dequantize(matrix), in[0].shape());
    };
    const ir::Origin origin{std::string(tensor_name(index)), "DEQUANTIZE"};
    graph_.nodes.push_back({dequantize,
                            {add_constant(index), add_constant(scales),
                             zero_points < 0 ? ir::kNone : add_constant(zero_points)},
                            {graph_.add_value()},
                            std::make_shared<ir::Origin>(origin)});
    return graph_.nodes.back().outputs[0];
  }

  const std::string& operator_name(const FlatTable& node) const {
    return element(context_.operator_names,
                   node.scalar<std::uint32_t>(schema::Operator::opcode_index), "operator code");
  }

  void add_node(const FlatTable& table) {
    const Integers outputs = indices_in(table, schema::Operator::outputs);
    const auto origin = std::make_shared<ir::Origin>(ir::Origin{
        std::string(outputs.empty() ? "" : tensor_name(outputs[0])), operator_name(table)});
    for (const int64_t output : outputs) origin->output_names.emplace_back(tensor_name(output));
    ++context_.model.operator_counts[origin->op];
    try {
      kNodeLimit.check(++node_count_);
      kNodeLimit.check(++context_.imported_nodes);
      if (operator_table().contains(origin->op)) return add_composite(table, origin);
      if (apply_to_variables(table)) return;
      context_.unsupported.add(*origin);
    } catch (const Error& error) {
      context_.unsupported.add(
          *origin, error.code() == ErrorCode::unsupported ? error : origin->blame(error));
    }
    // What reads these is still looked at, for other operators that are not supported.
    for (const int64_t output : outputs) values_[output] = graph_.add_value();
  }

  /// Leaves out the functions.
  OperatorReader::Node describe_node(const FlatTable& table, const ir::OriginPointer& origin) {
    const auto encodings = [&](int field) {
      std::vector<Encoding> list;
      for (const int64_t index : indices_in(table, field)) {
        list.push_back(index < 0 ? Encoding() : tensor(index).encoding);
        table.spend(list.back().byte_size());
      }
      return list;
    };
    OperatorReader::Node node{table, origin, encodings(schema::Operator::inputs),
                              encodings(schema::Operator::outputs),
                              encodings(schema::Operator::intermediates)};
    for (const int64_t input : indices_in(table, schema::Operator::inputs)) {
      node.is_variable.push_back(input >= 0 && tensor(input).is_variable);
    }
    return node;
  }

  void add_composite(const FlatTable& table, const ir::OriginPointer& origin) {
    const Integers inputs = indices_in(table, schema::Operator::inputs);
    ir::SourceNode node{.origin = origin};
    for (const int64_t input : inputs) node.inputs.push_back(input < 0 ? ir::kNone : read(input));

    OperatorReader::Node seen = describe_node(table, origin);
    std::vector<Variable> shared;
    seen.call = [&](const Integers& subgraphs, size_t first_input) {
      return call(table, subgraphs, first_input, shared);
    };
    seen.add_random_state = [&](bool is_seeded) {
      const std::string own = fmt::format("draws of node {} of {}", graph_.nodes.size(), index_);
      shared.push_back({is_seeded ? own : std::string(kUnseededState), ir::first_random_state()});
    };
    OperatorReader reader(std::move(seen));
    const Composite composite = operator_table().at(origin->op)(reader);

    for (const int64_t output : indices_in(table, schema::Operator::outputs)) {
      node.outputs.push_back(values_[output] = graph_.add_value());
    }
    for (const size_t position : reader.updated_inputs()) {
      const int64_t input = element(inputs, static_cast<int64_t>(position), "input");
      node.outputs.push_back(graph_.add_value());
      update_variable(input, node.outputs.back());
    }
    for (const Variable& used : shared) {
      ir::ValueId& present = variable(used.name, [&] { return used.initial; });
      node.inputs.push_back(present);
      node.outputs.push_back(present = graph_.add_value());
    }
    node.op = reader.finish(composite);
    graph_.nodes.push_back(std::move(node));
  }

  const ImportedGraph& subgraph(int64_t index, const std::vector<std::string>& handles) {
    const auto [entry, is_new] = context_.imported.try_emplace({index, handles});
    if (is_new) {
      entry->second = std::make_unique<ImportedGraph>(
          SubgraphImporter(context_, index, depth_ + 1).import(handles));
    }
    require(entry->second != nullptr, "subgraph {} calls itself", index);
    return *entry->second;
  }

  /// Fills in `shared` with the variables that the subgraphs use.
  Callees call(const FlatTable& node, const Integers& subgraphs, size_t first_input,
               std::vector<Variable>& shared) {
    const Integers inputs = indices_in(node, schema::Operator::inputs);
    std::vector<std::string> handles;
    for (size_t position = first_input; position < inputs.size(); ++position) {
      handles.push_back(handles_[inputs[position]]);
    }
    for (const int64_t index : subgraphs) {
      const ImportedGraph& callee = subgraph(index, handles);
      kNodeLimit.check(node_count_ += callee.node_count);
      kNestingLimit.check(nesting_ = std::max(nesting_, callee.nesting + 1));
      for (const Variable& used : callee.variables) {
        if (std::ranges::count(shared, used.name, &Variable::name) == 0) shared.push_back(used);
      }
    }
    Callees callees{.variable_count = shared.size()};
    for (const int64_t index : subgraphs) {
      callees.graphs.push_back(with_variables(subgraph(index, handles), shared));
    }
    pass_handles_on(node, handles, subgraph(subgraphs.front(), handles),
                    subgraph(subgraphs.back(), handles));
    return callees;
  }

  /// A handle comes out of a node if it is the same whichever way the node goes: through either of
  /// its branches, or for a loop through its body or past it.
  void pass_handles_on(const FlatTable& node, const std::vector<std::string>& input_handles,
                       const ImportedGraph& first, const ImportedGraph& last) {
    const bool is_loop = operator_name(node) == "WHILE";
    const std::vector<std::string>& other_way = is_loop ? input_handles : first.output_handles;
    const Integers outputs = indices_in(node, schema::Operator::outputs);
    if (last.output_handles.size() != outputs.size() || other_way.size() != outputs.size()) return;
    if (last.output_handles != other_way) {
      fail(ErrorCode::unsupported, "a choice between variables at run time is not supported");
    }
    for (size_t index = 0; index < outputs.size(); ++index)
      handles_[outputs[index]] = other_way[index];
  }

  /// The name of the variable behind an operator's first input.
  std::string handle_of(const FlatTable& node) {
    const std::string& name =
        handles_[element(indices_in(node, schema::Operator::inputs), 0, "input")];
    require(!name.empty(), "its first input is no handle of a variable");
    return name;
  }

  /// These operators compute nothing: they only say which value a variable has from here on.
  bool apply_to_variables(const FlatTable& node) {
    const std::string& name = operator_name(node);
    const FlatTable options = node.table(schema::Operator::builtin_options);
    const auto operand = [&](int field, int64_t position) {
      return element(indices_in(node, field), position, "operand");
    };
    const auto unset = [] { return Tensor(); };
    if (name == "VAR_HANDLE") {
      const int64_t handle = operand(schema::Operator::outputs, 0);
      handles_[handle] = fmt::format("resource {}/{}", options.bytes(0), options.bytes(1));
      values_[handle] = graph_.add_value({{}, ir::make_constant(Tensor())});  // It holds nothing.
    } else if (name == "READ_VARIABLE") {
      values_[operand(schema::Operator::outputs, 0)] = variable(handle_of(node), unset);
    } else if (name == "ASSIGN_VARIABLE") {
      const ir::ValueId value = read(operand(schema::Operator::inputs, 1));
      variable(handle_of(node), unset) = value;
    } else if (name == "CALL_ONCE") {
      SubgraphImporter(context_, options.scalar<std::int32_t>(0), depth_ + 1).initialize(*this);
    } else {
      return false;
    }
    return true;
  }

  /// Takes this subgraph as the one that gives the variables of `main` their first values.
  void initialize(SubgraphImporter& main) {
    std::map<std::string, ir::ConstantPointer> last_assigned;
    for (const FlatTable& node : table_.tables(schema::SubGraph::operators)) {
      if (operator_name(node) == "VAR_HANDLE" && apply_to_variables(node)) continue;
      const Integers inputs = indices_in(node, schema::Operator::inputs);
      if (operator_name(node) != "ASSIGN_VARIABLE" || inputs.size() != 2 ||
          !tensor(inputs[1]).constant) {
        fail(ErrorCode::unsupported,
             "doing more than to set variables to constants is not supported");
      }
      last_assigned[handle_of(node)] = tensor(inputs[1]).constant;
    }
    for (const auto& [name, constant] : last_assigned) main.variable(name, constant->load);
  }

  ImportContext& context_;
  FlatTable table_;
  std::vector<FlatTable> tensor_tables_;
  int64_t index_;
  int depth_;
  ir::SourceGraph graph_;
  int64_t node_count_ = 0;
  int nesting_ = 0;

  // By the tensor's index.
  std::map<int64_t, TensorDescription> tensors_;
  std::map<int64_t, ir::ValueId> values_;
  std::map<int64_t, std::string> handles_;  ///< Empty for a tensor that is no handle.

  std::vector<Variable> variables_;  ///< In the order of their inputs.
  std::map<std::string, ir::ValueId> present_values_;
};

}  // namespace

void import_main_graph(ImportContext& context, int64_t index) {
  SubgraphImporter importer(context, index, 0);
  ImportedGraph main = importer.import({});
  context.model.graph = std::move(main.graph);
  for (const Variable& variable : main.variables) {
    if (variable.name == kUnseededState) {
      context.model.unseeded_state = context.model.initial_state.size();
    }
    context.model.initial_state.push_back(variable.initial);
  }
  context.model.inputs = importer.describe_all(schema::SubGraph::inputs);
  context.model.outputs = importer.describe_all(schema::SubGraph::outputs);
}

}  // namespace treadle::tflite
