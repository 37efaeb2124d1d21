// Writing some of the host's nodes as an ONNX model, for the library's importer to read.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "onnxruntime/graph.h"
#include "treadle/model.h"

namespace treadle::plugins::ort {

using Names = std::set<std::string, std::less<>>;

/// Nodes of one graph, in order. What they read and do not compute is an input or an initializer.
struct Fragment {
  const OrtGraph* graph;
  Nodes nodes;
  Values outputs;
};

struct OnnxModel {
  std::string file;

  /// The large initializers, which are external to the file. They are in the host's memory.
  Model::Weights weights;

  /// The initializers that a run may override. The file lists them as inputs too.
  std::vector<std::pair<std::string, HostTensor>> defaults;

  Model load() const { return Model::load(std::as_bytes(std::span(file)), weights); }
};

/// The host checks the shapes of the model's own inputs, `checked_inputs`, and so they are
/// declared. Any other shape that it tells may be a stale note in the model's file.
OnnxModel write_model(const Fragment& fragment, const Names& checked_inputs);

/// With empty initializers, which is enough to learn whether the library takes the nodes.
OnnxModel write_outline(const Fragment& fragment);

}  // namespace treadle::plugins::ort
