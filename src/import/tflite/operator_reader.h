// What an operator's importer sees of its node.
#pragma once

#include <functional>
#include <span>

#include "import/control_flow.h"
#include "import/option_table.h"
#include "import/tflite/tensors.h"
#include "ir/ops/recurrent.h"

namespace treadle::tflite {

/// The subgraphs that a node calls. The variables that any of them uses have become the last inputs
/// and outputs of them all, and of the node.
struct Callees {
  std::vector<GraphPointer> graphs;
  size_t variable_count = 0;
};

class OperatorReader : public OptionTable {
 public:
  struct Node {
    FlatTable table;
    ir::OriginPointer origin;
    std::vector<Encoding> inputs;
    std::vector<Encoding> outputs;
    std::vector<Encoding> intermediates;
    std::vector<bool> is_variable;  ///< For each input.

    /// The subgraphs get the node's inputs from `first_input` on.
    std::function<Callees(const Integers& subgraphs, size_t first_input)> call;
  };

  explicit OperatorReader(Node node);

  const Node& node() const { return node_; }

  /// The fused activation function that the option names.
  ir::Activation activation(int option);

  std::string_view custom_options() const;

  /// Says that the composite gives, after the node's outputs, a new value for this input.
  void updates(size_t input) { updated_inputs_.push_back(input); }
  const std::vector<size_t>& updated_inputs() const { return updated_inputs_; }

  /// Says that the composite takes and gives elements as they are stored, not as real numbers.
  void keep_encoded() { keeps_encoded_ = true; }
  bool keeps_encoded() const { return keeps_encoded_; }

 private:
  Node node_;
  std::vector<size_t> updated_inputs_;
  bool keeps_encoded_ = false;
};

}  // namespace treadle::tflite
