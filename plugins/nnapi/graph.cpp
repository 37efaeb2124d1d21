#include "nnapi/graph.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>

#include "nnapi/signatures.h"

namespace treadle::neuralnetworks {
namespace {

bool is_condition(const OperandType& type) {
  return type.code == ANEURALNETWORKS_TENSOR_BOOL8 && type.shape == Shape{1};
}

}  // namespace

Tensor copy_of(const OperandType& type, const void* elements) {
  Tensor tensor(type.dtype(), type.shape.value_or(Shape()));
  std::memcpy(tensor.data(), elements, type.byte_size());
  if (tensor.dtype() == DataType::boolean) {
    for (std::uint8_t& byte : std::span(static_cast<std::uint8_t*>(tensor.data()), tensor.size())) {
      byte = std::min<std::uint8_t>(byte, 1);
    }
  }
  return tensor;
}

void Graph::add_operand(const ANeuralNetworksOperandType& type) {
  check_open();
  operands_.push_back({OperandType::of(type)});
}

void Graph::set_value(std::int32_t index, const void* buffer, size_t length) {
  Entry& entry = without_role(index);
  check(entry.type.code != ANEURALNETWORKS_MODEL, "the operand's value must be a model");
  check(buffer == nullptr || length == entry.type.byte_size(),
        "the length does not suit the operand");
  entry.value = buffer != nullptr ? copy_of(entry.type, buffer) : Tensor();
  entry.role = buffer != nullptr ? Role::constant : Role::omitted;
}

void Graph::set_model(std::int32_t index, std::shared_ptr<const Graph> model) {
  Entry& entry = without_role(index);
  model->check_finished();
  check(entry.type.code == ANEURALNETWORKS_MODEL, "the operand is not of the type MODEL");
  constexpr int kMaxNesting = 64;  // As for the library's subgraphs. Each level takes some stack.
  check(model->nesting_ < kMaxNesting, "models are nested too deeply");
  nesting_ = std::max(nesting_, model->nesting_ + 1);
  entry.model = std::move(model);
  entry.role = Role::model;
}

void Graph::set_channel_scales(std::int32_t index,
                               const ANeuralNetworksSymmPerChannelQuantParams& given) {
  OperandType& type = changeable(index).type;
  check(type.code == ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL,
        "the operand has no scales for its channels");
  const Shape shape = type.shape.value_or(Shape());
  check(given.scales != nullptr && given.channelDim < shape.size() &&
            shape[given.channelDim] == given.scaleCount,
        "the scales do not suit the operand's shape");
  const std::span scales(given.scales, given.scaleCount);
  check(std::ranges::all_of(scales, [](float scale) { return scale > 0 && std::isfinite(scale); }),
        "scales must be positive");
  type.channel_scales.assign(scales.begin(), scales.end());
  type.channel_axis = given.channelDim;
}

void Graph::add_operation(Operation operation) {
  check_open();
  const auto types_of = [&](const Indices& indices) {
    std::vector<const OperandType*> types;
    for (const std::uint32_t index : indices) types.push_back(&changeable(index).type);
    return types;
  };
  const std::vector<const OperandType*> inputs = types_of(operation.inputs);
  const std::vector<const OperandType*> outputs = types_of(operation.outputs);
  if (operation.is_control_flow()) {
    check_control_flow(operation);
  } else {
    check_signature(operation.code, inputs, outputs);
  }
  operations_.push_back(std::move(operation));
}

void Graph::identify(Indices inputs, Indices outputs) {
  check_open();
  std::set<std::uint32_t> seen;
  for (const Indices* list : {&inputs, &outputs}) {
    for (const std::uint32_t index : *list) {
      const Entry& entry = changeable(index);
      check(entry.role == Role::temporary && entry.type.code != ANEURALNETWORKS_MODEL &&
                seen.insert(index).second,
            "an operand can only be one of an input, an output and a constant");
    }
  }
  for (const Indices* list : {&inputs_, &outputs_}) {
    for (const std::uint32_t index : *list) operands_[index].role = Role::temporary;
  }
  inputs_ = std::move(inputs);
  outputs_ = std::move(outputs);
  for (const std::uint32_t index : inputs_) operands_[index].role = Role::input;
  for (const std::uint32_t index : outputs_) operands_[index].role = Role::output;
}

void Graph::relax(bool allow) {
  check_open();
  is_relaxed_ = allow;
}

void Graph::finish() {
  check_open();
  check(!outputs_.empty(), "the model has no output");
  for (const Entry& entry : operands_) {
    check(entry.type.code != ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL ||
              !entry.type.channel_scales.empty(),
          "an operand lacks the scales for its channels");
  }
  // An operand may have been given another model since its operation was added.
  for (const Operation& operation : operations_) {
    if (operation.is_control_flow()) check_control_flow(operation);
  }
  sort_operations();
  Builder builder;
  for (Entry& entry : operands_) {
    if (entry.role != Role::constant || entry.constant) continue;
    entry.constant = builder.constant(entry.value, entry.type.quantization());
    entry.value = {};
  }
  is_finished_ = true;
}

bool Graph::has_optional_input() const {
  const auto is_input = [&](std::uint32_t index) { return operands_[index].role == Role::input; };
  return std::ranges::any_of(operations_, [&](const Operation& operation) {
    return has_optional_inputs(operation.code) && std::ranges::any_of(operation.inputs, is_input);
  });
}

Graph Graph::isolate(const Operation& operation) const {
  Graph part;
  std::map<std::uint32_t, std::uint32_t> places;
  const auto copy = [&](const Indices& indices, Role role, Indices& ends) {
    Indices copies;
    for (const std::uint32_t index : indices) {
      const auto [place, is_new] = places.emplace(index, part.operands_.size());
      copies.push_back(place->second);
      if (!is_new) continue;
      Role& own = part.operands_.emplace_back(operands_[index]).role;
      if (own != Role::temporary && own != Role::input && own != Role::output) continue;
      own = role;
      ends.push_back(place->second);
    }
    return copies;
  };
  part.operations_.push_back({operation.code, copy(operation.inputs, Role::input, part.inputs_),
                              copy(operation.outputs, Role::output, part.outputs_)});
  part.finish();
  return part;
}

const OperandType& Graph::type_at(const Indices& list, std::int64_t position) const {
  check(position >= 0 && position < std::ssize(list), "there is no such input or output");
  return operands_[list[position]].type;
}

Graph::Entry& Graph::changeable(std::int64_t index) {
  check_open();
  check(index >= 0 && index < std::ssize(operands_), "there is no such operand");
  return operands_[index];
}

Graph::Entry& Graph::without_role(std::int64_t index) {
  Entry& entry = changeable(index);
  check(entry.role != Role::input && entry.role != Role::output,
        "an input or output cannot have a value");
  return entry;
}

void Graph::check_alike(std::span<const std::uint32_t> own, const Graph& callee,
                        std::span<const std::uint32_t> theirs) const {
  const auto is_alike = [&](std::uint32_t ours, std::uint32_t other) {
    OperandType type = operands_[ours].type;
    const OperandType& wanted = callee.operands_[other].type;
    return type.has_elements_of(wanted) && type.learn(wanted.shape);
  };
  check(std::ranges::equal(own, theirs, is_alike),
        "the operands differ from those of the model that gets them");
}

void Graph::check_control_flow(const Operation& operation) const {
  const bool is_loop = operation.code == ANEURALNETWORKS_WHILE;
  const size_t first_model = is_loop ? 0 : 1;
  const std::span inputs(operation.inputs);
  check(inputs.size() >= first_model + 2 && !operation.outputs.empty(), "it has too few operands");
  const Graph* first = operands_[inputs[first_model]].model.get();
  const Graph* second = operands_[inputs[first_model + 1]].model.get();
  check(first != nullptr && second != nullptr, "it needs two models");
  const std::span arguments = inputs.subspan(first_model + 2);
  for (const Graph* callee : {first, second}) {
    check_alike(arguments, *callee, callee->inputs_);
    if (!is_loop) check_alike(operation.outputs, *callee, callee->outputs_);
  }
  if (!is_loop) {
    check(is_condition(operands_[inputs[0]].type), "its condition must be one boolean");
    return;
  }
  check(first->outputs_.size() == 1 && is_condition(first->output_type(0)),
        "its condition must give one boolean");
  const std::span state(second->outputs_);
  check(operation.outputs.size() <= state.size() && state.size() <= arguments.size(),
        "its body has too many outputs, or too few");
  check_alike(arguments.first(state.size()), *second, state);
  check_alike(operation.outputs, *second, state.first(operation.outputs.size()));
}

void Graph::sort_operations() {
  const auto is_computed = [&](std::uint32_t index) {
    return operands_[index].role == Role::temporary || operands_[index].role == Role::output;
  };
  std::vector<std::vector<size_t>> readers(operands_.size());
  std::vector<size_t> awaited(operations_.size());
  order_.clear();
  for (size_t number = 0; number < operations_.size(); ++number) {
    for (const std::uint32_t index : operations_[number].inputs) {
      if (!is_computed(index)) continue;
      readers[index].push_back(number);
      ++awaited[number];
    }
    if (awaited[number] == 0) order_.push_back(number);
  }
  std::vector<bool> is_written(operands_.size());
  for (size_t done = 0; done < order_.size(); ++done) {
    for (const std::uint32_t index : operations_[order_[done]].outputs) {
      check(is_computed(index) && !is_written[index], "an operand gets more than one value");
      is_written[index] = true;
      for (const size_t reader : readers[index]) {
        if (--awaited[reader] == 0) order_.push_back(reader);
      }
    }
  }
  check(order_.size() == operations_.size(),
        "the model has a cycle, or reads an operand that gets no value");
  check(
      std::ranges::all_of(outputs_, [&](std::uint32_t index) -> bool { return is_written[index]; }),
      "an output gets no value");
}

}  // namespace treadle::neuralnetworks
