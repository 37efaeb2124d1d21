#include "import/tflite/subgraph_importer.h"

#include <algorithm>

#include "import/tflite/operators.h"
#include "import/tflite/schema.h"
#include "ir/numbers.h"

namespace treadle::tflite {
namespace {

constexpr int kDeepestNesting = 64;

Integers indices_in(const FlatTable& table, int field) {
  return table.list<std::int32_t, int64_t>(field);
}

template <typename T>
const T& element(const std::vector<T>& list, int64_t index, std::string_view what) {
  require(index >= 0 && index < std::ssize(list), "there is no {} {}", what, index);
  return list[index];
}

/// Wraps a composite that computes with real numbers.
Composite with_encodings(Composite compute, std::vector<Encoding> inputs,
                         std::vector<Encoding> outputs) {
  return [=](const Arguments& in) {
    Values values;
    for (size_t index = 0; index < in.size(); ++index)
      values.push_back(inputs[index].decode(in[index]));
    values = compute(Arguments(in.builder(), values)).values;
    for (size_t index = 0; index < std::min(values.size(), outputs.size()); ++index) {
      values[index] = outputs[index].encode(values[index]);
    }
    return values;
  };
}

Tensor zero_state(const TensorDescription& tensor) {
  const std::vector<double>& zero_points = tensor.encoding.zero_points;
  const std::vector<double> zeros(element_count(tensor.shape),
                                  zero_points.empty() ? 0 : zero_points[0]);
  return ir::tensor_of(zeros, tensor.encoding.dtype, tensor.shape);
}

class SubgraphImporter {
 public:
  SubgraphImporter(ImportContext& context, int64_t index, int depth)
      : context_(context),
        table_(element(context.subgraphs, index, "subgraph")),
        tensor_tables_(table_.tables(schema::SubGraph::tensors)),
        depth_(depth) {
    require(depth <= kDeepestNesting, "subgraphs are nested more than {} deep", kDeepestNesting);
  }

  ir::SourceGraph import() {
    for (const int64_t input : indices_in(table_, schema::SubGraph::inputs)) {
      graph_.inputs.push_back(values_[input] = graph_.add_value());
    }
    for (const FlatTable& node : table_.tables(schema::SubGraph::operators)) add_node(node);
    for (const int64_t output : indices_in(table_, schema::SubGraph::outputs)) {
      graph_.outputs.push_back(read(output));
    }
    for (const std::string& name : variable_names_) graph_.outputs.push_back(variables_[name]);
    return std::move(graph_);
  }

  std::vector<TensorInfo> describe_all(int field) {
    std::vector<TensorInfo> list;
    for (const int64_t index : indices_in(table_, field)) list.push_back(tensor(index).info);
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
    if (depth_ > 0) fail(ErrorCode::unsupported, "variables within IF and WHILE are not supported");
    if (!variables_.contains(name)) {
      graph_.inputs.push_back(variables_[name] = graph_.add_value());
      variable_names_.push_back(name);
      context_.model.initial_state.push_back(initial());
    }
    return variables_[name];
  }

  ir::ValueId& variable_tensor(int64_t index) {
    require(tensor(index).is_variable, "tensor '{}' should be a variable", tensor_name(index));
    return variable(fmt::format("tensor {}", index), [&] { return zero_state(tensor(index)); });
  }

  ir::ValueId read(int64_t index) {
    if (const auto known = values_.find(index); known != values_.end()) return known->second;
    if (tensor(index).is_variable) return variable_tensor(index);
    const ir::ConstantPointer& constant = tensor(index).constant;
    require(constant != nullptr, "tensor '{}' is read before it is computed", tensor_name(index));
    return values_[index] = graph_.add_value({constant->type, constant});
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

  void add_composite(const FlatTable& table, const ir::OriginPointer& origin) {
    const Integers inputs = indices_in(table, schema::Operator::inputs);
    const Integers outputs = indices_in(table, schema::Operator::outputs);
    ir::SourceNode node{.origin = origin};
    OperatorReader::Node seen{
        table, origin, {}, {}, [&](int64_t index) { return subgraph(index); }};
    for (const int64_t input : inputs) {
      node.inputs.push_back(input < 0 ? ir::kNone : read(input));
      seen.inputs.push_back(input < 0 ? Encoding() : tensor(input).encoding);
    }
    for (const int64_t output : outputs) seen.outputs.push_back(tensor(output).encoding);

    OperatorReader reader(seen);
    node.op = operator_table().at(origin->op)(reader);
    reader.check_all_read();
    for (const int64_t output : outputs)
      node.outputs.push_back(values_[output] = graph_.add_value());
    for (const size_t position : reader.updated_inputs()) {
      const int64_t input = element(inputs, static_cast<int64_t>(position), "input");
      node.outputs.push_back(graph_.add_value());
      variable_tensor(input) = node.outputs.back();
      seen.outputs.push_back(tensor(input).encoding);
    }
    if (!reader.keeps_encoded()) node.op = with_encodings(node.op, seen.inputs, seen.outputs);
    graph_.nodes.push_back(std::move(node));
  }

  GraphPointer subgraph(int64_t index) {
    if (context_.imported.try_emplace(index).second) {
      context_.imported[index] = std::make_shared<const ir::SourceGraph>(
          SubgraphImporter(context_, index, depth_ + 1).import());
    }
    require(context_.imported[index] != nullptr, "subgraph {} calls itself", index);
    return context_.imported[index];
  }

  /// The name of the variable behind an operator's first input.
  std::string handle_of(const FlatTable& node) const {
    const auto handle =
        handles_.find(element(indices_in(node, schema::Operator::inputs), 0, "input"));
    if (handle != handles_.end()) return handle->second;
    fail(ErrorCode::unsupported, "a variable that is passed between subgraphs is not supported");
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
      handles_[operand(schema::Operator::outputs, 0)] =
          fmt::format("resource {}/{}", options.bytes(0), options.bytes(1));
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
    for (const FlatTable& node : table_.tables(schema::SubGraph::operators)) {
      if (operator_name(node) == "VAR_HANDLE" && apply_to_variables(node)) continue;
      const Integers inputs = indices_in(node, schema::Operator::inputs);
      if (operator_name(node) != "ASSIGN_VARIABLE" || inputs.size() != 2 ||
          !tensor(inputs[1]).constant) {
        fail(ErrorCode::unsupported,
             "doing more than to set variables to constants is not supported");
      }
      main.variable(handle_of(node), tensor(inputs[1]).constant->load);
    }
  }

  ImportContext& context_;
  FlatTable table_;
  std::vector<FlatTable> tensor_tables_;
  int depth_;
  ir::SourceGraph graph_;

  // By the tensor's index.
  std::map<int64_t, TensorDescription> tensors_;
  std::map<int64_t, ir::ValueId> values_;
  std::map<int64_t, std::string> handles_;

  std::map<std::string, ir::ValueId> variables_;
  std::vector<std::string> variable_names_;  ///< In the order of their inputs.
};

}  // namespace

void import_main_graph(ImportContext& context) {
  SubgraphImporter importer(context, 0, 0);
  context.model.graph = importer.import();
  context.model.inputs = importer.describe_all(schema::SubGraph::inputs);
  context.model.outputs = importer.describe_all(schema::SubGraph::outputs);
}

}  // namespace treadle::tflite
