#include "nnapi/lowering.h"

#include <algorithm>

#include "nnapi/signatures.h"

namespace treadle::neuralnetworks {
namespace {

Operands call(Builder& builder, const Graph& graph, const Operands& arguments);

const Graph& callee_of(const Graph& graph, const Graph::Operation& operation, size_t input) {
  return *graph.operands()[operation.inputs[input]].model;
}

Operands lower_if(Builder& builder, const Graph& graph, const Graph::Operation& operation,
                  const Operands& inputs) {
  const Operands arguments(inputs.begin() + 3, inputs.end());
  return builder.if_else(
      inputs[0], [&] { return call(builder, callee_of(graph, operation, 1), arguments); },
      [&] { return call(builder, callee_of(graph, operation, 2), arguments); });
}

/// The body's outputs replace the first arguments, and the others stay.
Operands lower_while(Builder& builder, const Graph& graph, const Graph::Operation& operation,
                     const Operands& inputs) {
  const Graph& body = callee_of(graph, operation, 1);
  const auto fixed = inputs.begin() + 2 + std::ssize(body.outputs());
  const auto with_state = [&](const Graph& callee, Operands state) {
    state.insert(state.end(), fixed, inputs.end());
    return call(builder, callee, state);
  };
  return builder.while_loop(
      Operands(inputs.begin() + 2, fixed),
      [&](const Operands& state) { return with_state(callee_of(graph, operation, 0), state)[0]; },
      [&](const Operands& state) { return with_state(body, state); });
}

Operands lower_operation(Builder& builder, const Graph& graph, const Graph::Operation& operation,
                         const Operands& inputs) {
  if (operation.code == ANEURALNETWORKS_IF) return lower_if(builder, graph, operation, inputs);
  if (operation.code == ANEURALNETWORKS_WHILE)
    return lower_while(builder, graph, operation, inputs);
  std::vector<NnapiResult> results;
  for (const std::uint32_t index : operation.outputs) {
    const OperandType& type = graph.operands()[index].type;
    results.push_back({type.dtype(), type.quantization(), type.shape});
  }
  return add_nnapi_operation(builder, name_of_operation(operation.code), inputs, results);
}

Operands call(Builder& builder, const Graph& graph, const Operands& arguments) {
  Operands values;
  for (const Graph::Entry& entry : graph.operands()) values.push_back(entry.constant);
  const auto read = [&](const Indices& indices) {
    Operands list;
    for (const std::uint32_t index : indices) list.push_back(values[index]);
    return list;
  };
  const auto write = [&](const Indices& indices, const Operands& list) {
    for (size_t place = 0; place < indices.size(); ++place) values[indices[place]] = list[place];
  };
  write(graph.inputs(), arguments);
  for (const size_t number : graph.order()) {
    const Graph::Operation& operation = graph.operations()[number];
    write(operation.outputs, lower_operation(builder, graph, operation, read(operation.inputs)));
  }
  return read(graph.outputs());
}

}  // namespace

std::string input_name(size_t position) { return "input " + std::to_string(position); }

std::string output_name(size_t position) { return "output " + std::to_string(position); }

Model lower(const Graph& graph, const InputRanks& ranks) {
  Builder builder;
  Operands inputs(ranks.size());
  for (size_t position = 0; position < ranks.size(); ++position) {
    const std::optional<size_t> rank = ranks[position];
    if (!rank) continue;
    const OperandType& type = graph.operands()[graph.inputs()[position]].type;
    inputs[position] = builder.input(input_name(position), type.dtype(),
                                     type.shape.value_or(Shape(*rank, -1)), type.quantization());
  }
  for (size_t position = 0; const Operand& output : call(builder, graph, inputs)) {
    builder.output(output_name(position++), output);
  }
  return builder.finish();
}

bool is_implemented(const Graph& graph, const Graph::Operation& operation) {
  if (!operation.is_control_flow()) return has_nnapi_operation(name_of_operation(operation.code));
  return std::ranges::all_of(operation.inputs, [&](std::uint32_t index) {
    const Graph* callee = graph.operands()[index].model.get();
    return callee == nullptr ||
           std::ranges::all_of(callee->operations(), [&](const Graph::Operation& inner) {
             return is_implemented(*callee, inner);
           });
  });
}

}  // namespace treadle::neuralnetworks
