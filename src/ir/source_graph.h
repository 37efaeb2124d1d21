// The graph as an importer leaves it, before any shape is known.
//
// Its operators are composites: each carries the function that writes it in primitives once the
// types of its inputs are known. Only constants have types here.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/graph_builder.h"
#include "treadle/model.h"

namespace treadle::ir {

/// The inputs of a composite. Those that were left out, or lie past the end, are empty Values.
class Arguments {
 public:
  Arguments(GraphBuilder& builder, Values values) : builder_(builder), values_(std::move(values)) {}

  Value operator[](size_t index) const { return index < size() ? values_[index] : Value(); }
  size_t size() const { return values_.size(); }
  const Values& all() const { return values_; }
  GraphBuilder& builder() const { return builder_; }

 private:
  GraphBuilder& builder_;
  Values values_;
};

/// The outputs of a composite: one Value, or several.
struct Results {
  Results(const Value& value) : values{value} {}     // NOLINT(google-explicit-constructor)
  Results(Values list) : values(std::move(list)) {}  // NOLINT(google-explicit-constructor)

  Values values;
};

/// Must add the same nodes whenever it gets the same types and contents.
using Composite = std::function<Results(const Arguments&)>;

using SourceNode = BasicNode<Composite>;
using SourceGraph = BasicGraph<Composite>;

/// What an importer returns.
struct SourceModel {
  SourceGraph graph;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

  /// The initial values of the model's variables, which persist between runs. The graph has one
  /// more input and one more output for each, after those that are declared.
  std::vector<Tensor> initial_state;

  /// Which of those, if any, is the state of the random numbers that have no seed. It starts as
  /// bytes from the system's entropy, which differ for each user of the model.
  std::optional<size_t> unseeded_state;

  std::string format;
  Metadata metadata;
  std::vector<Signature> signatures;
  Hash digest;  ///< Of the files that it was read from.
  std::map<std::string, size_t> operator_counts;
  size_t weight_bytes = 0;
  size_t subgraph_count = 1;  ///< In its file, this one included.

  /// The constants that were given in memory beside the file, by their locations.
  std::map<std::string, ConstantPointer, std::less<>> given_weights;
};

/// Maps the values of a SourceGraph to Values, while its nodes are expanded into primitives.
class Expansion {
 public:
  Expansion(const SourceGraph& graph, GraphBuilder& builder)
      : graph_(graph), builder_(builder), values_(graph.values.size()) {}

  Value get(ValueId id);
  void set(ValueId id, const Value& value) { values_[id] = value; }

  /// Expands one node. An Error that this causes names the node.
  void expand(const SourceNode& node);

 private:
  const SourceGraph& graph_;
  GraphBuilder& builder_;
  Values values_;
};

/// Inlines a whole graph, such as the chosen branch of an If, and returns its outputs.
Values expand(const SourceGraph& graph, GraphBuilder& builder, const Values& inputs);

}  // namespace treadle::ir
