// An NNAPI model, as it is put together and checked.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "nnapi/operand_type.h"

namespace treadle::neuralnetworks {

using Indices = std::vector<std::uint32_t>;

class Graph {
 public:
  enum class Role : std::uint8_t { temporary, input, output, constant, omitted, model };

  struct Entry {
    OperandType type;
    Role role = Role::temporary;
    Tensor value;      ///< Of a constant, until `finish` has made it an operand.
    Operand constant;  ///< All compilations share it.
    std::shared_ptr<const Graph> model;
  };

  struct Operation {
    std::int32_t code;
    Indices inputs;
    Indices outputs;

    bool is_control_flow() const {
      return code == ANEURALNETWORKS_IF || code == ANEURALNETWORKS_WHILE;
    }
  };

  // Each of these throws once the graph is finished.

  void add_operand(const ANeuralNetworksOperandType& type);
  void set_value(std::int32_t index, const void* buffer, size_t length);
  void set_model(std::int32_t index, std::shared_ptr<const Graph> model);
  void set_channel_scales(std::int32_t index,
                          const ANeuralNetworksSymmPerChannelQuantParams& given);
  void add_operation(Operation operation);
  void identify(Indices inputs, Indices outputs);
  void relax(bool allow);
  void finish();

  void check_finished() const { check_state(is_finished_, "the model is not finished"); }

  const std::vector<Entry>& operands() const { return operands_; }
  const std::vector<Operation>& operations() const { return operations_; }
  const Indices& inputs() const { return inputs_; }
  const Indices& outputs() const { return outputs_; }
  bool is_relaxed() const { return is_relaxed_; }

  /// The operations, in an order in which they can run.
  const std::vector<size_t>& order() const { return order_; }

  /// The type of the model's input or output at that position. Throws if there is none.
  const OperandType& input_type(std::int64_t position) const { return type_at(inputs_, position); }
  const OperandType& output_type(std::int64_t position) const {
    return type_at(outputs_, position);
  }

  /// Whether an execution could leave out one of the inputs.
  bool has_optional_input() const;

  /// A finished graph of that operation alone.
  Graph isolate(const Operation& operation) const;

 private:
  const OperandType& type_at(const Indices& list, std::int64_t position) const;
  void check_open() const { check_state(!is_finished_, "the model is finished"); }
  Entry& changeable(std::int64_t index);
  Entry& without_role(std::int64_t index);
  void check_alike(std::span<const std::uint32_t> own, const Graph& callee,
                   std::span<const std::uint32_t> theirs) const;
  void check_control_flow(const Operation& operation) const;
  void sort_operations();

  std::vector<Entry> operands_;
  std::vector<Operation> operations_;
  std::vector<size_t> order_;
  Indices inputs_;
  Indices outputs_;
  int nesting_ = 0;  ///< How many levels of models it refers to.
  bool is_relaxed_ = false;
  bool is_finished_ = false;
};

/// A copy of the caller's elements, which need not be aligned. Any byte but 0 is true.
Tensor copy_of(const OperandType& type, const void* elements);

}  // namespace treadle::neuralnetworks
