// Scan: its body's nodes, one by one, for each step.
#include <algorithm>

#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "eval/kernels.h"
#include "ir/graph.h"

namespace treadle::eval {
namespace {

/// `values` has one entry for each of the body's, and holds its inputs and constants.
void evaluate_body(const ir::Graph& body, std::vector<Tensor>& values) {
  for (const ir::Node& node : body.nodes) {
    std::vector<Tensor> arguments;
    for (const ir::ValueId input : node.inputs) arguments.push_back(values[input]);
    try {
      const std::vector<Tensor> results = evaluate(node.op, arguments);
      for (size_t index = 0; index < results.size(); ++index) {
        values[node.outputs[index]] = results[index];
      }
    } catch (const Error& error) {
      throw node.origin->blame(error);
    }
  }
}

Tensor entry_of(const Tensor& sequence, const ir::TensorType& type, int64_t position) {
  const auto* first = static_cast<const std::byte*>(sequence.data());
  return copy_to_tensor(type.dtype, type.shape, first + position * type.byte_size());
}

void store_entry(const Tensor& entry, Tensor& sequence, int64_t position) {
  auto* first = static_cast<std::byte*>(sequence.data());
  copy_bytes(first + position * entry.byte_size(), entry.data(), entry.byte_size());
}

}  // namespace

void compute(const ir::Scan& op, Inputs inputs, Outputs outputs) {
  const ir::Graph& body = *op.body;
  std::vector<Tensor> values;
  for (const ir::ValueInfo& value : body.values) {
    values.push_back(value.constant ? value.constant->load() : Tensor());
  }
  std::vector<Tensor> operands(inputs.begin(), inputs.end());
  const int64_t steps = inputs[op.state_count].shape()[0];
  for (int64_t step = 0; step < steps; ++step) {
    check_interrupt();
    const int64_t position = op.position(step, steps);
    for (int64_t index = 0; index < std::ssize(inputs); ++index) {
      const ir::ValueId input = body.inputs[index];
      values[input] = op.is_sequence(index) ? entry_of(inputs[index], body.type(input), position)
                                            : operands[index];
    }
    evaluate_body(body, values);
    for (int64_t index = 0; index < std::ssize(outputs); ++index) {
      const Tensor& result = values[body.outputs[index]];
      if (op.is_state(index)) {
        operands[index] = result;
      } else {
        store_entry(result, outputs[index], position);
      }
    }
  }
  for (int64_t index = 0; index < op.state_count; ++index) {
    store_entry(operands[index], outputs[index], 0);
  }
}

}  // namespace treadle::eval
