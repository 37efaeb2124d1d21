// What an operator's importer sees of its node. It notes which options were asked for, so that one
// that nobody understands is an error.
#pragma once

#include <functional>
#include <set>

#include "import/tflite/tensors.h"
#include "ir/ops/recurrent.h"
#include "ir/source_graph.h"

namespace treadle::tflite {

using GraphPointer = std::shared_ptr<const ir::SourceGraph>;

/// Options are named by their position in the operator's table in the schema.
class OperatorReader {
 public:
  struct Node {
    FlatTable table;
    ir::OriginPointer origin;
    std::vector<Encoding> inputs;
    std::vector<Encoding> outputs;
    std::function<GraphPointer(int64_t index)> import_subgraph;
  };

  explicit OperatorReader(Node node);

  const Node& node() const { return node_; }

  int64_t integer(int option, std::int32_t fallback = 0) { return take(option, fallback); }
  int enumeration(int option) { return take<std::uint8_t>(option, 0); }
  bool flag(int option) { return enumeration(option) != 0; }
  double real(int option) { return take(option, 0.0F); }
  std::optional<Integers> integers(int option);
  GraphPointer subgraph(int option) { return node_.import_subgraph(integer(option)); }

  /// The fused activation function that the option names.
  ir::Activation activation(int option);

  /// For options that only choose among TFLite's ways to approximate the result, or that repeat
  /// what the tensors say.
  void ignore(std::initializer_list<int> options) { read_.insert(options); }

  /// For a flag or enumeration of which only the default is supported.
  void expect_default(int option, std::string_view name);

  std::string_view custom_options() const;

  /// Says that the composite gives, after the node's outputs, a new value for this input.
  void updates(size_t input) { updated_inputs_.push_back(input); }
  const std::vector<size_t>& updated_inputs() const { return updated_inputs_; }

  /// Says that the composite takes and gives elements as they are stored, not as real numbers.
  void keep_encoded() { keeps_encoded_ = true; }
  bool keeps_encoded() const { return keeps_encoded_; }

  /// Throws if the node has an option that nothing asked for.
  void check_all_read() const;

 private:
  template <typename T>
  T take(int option, T fallback) {
    read_.insert(option);
    return options_.scalar(option, fallback);
  }

  Node node_;
  FlatTable options_;
  std::set<int> read_;
  std::vector<size_t> updated_inputs_;
  bool keeps_encoded_ = false;
};

}  // namespace treadle::tflite
