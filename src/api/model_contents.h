// What a Model holds.
#pragma once

#include <filesystem>

#include "core/memory/bytes.h"
#include "ir/source_graph.h"
#include "treadle/model.h"

namespace treadle {

struct Model::Contents : ir::SourceModel {
  static Model read(const Bytes& file, const std::filesystem::path& path, size_t subgraph,
                    const Weights& weights = {});

  /// Throws if the file has no such subgraph.
  void check_subgraph(size_t index) const;

  /// Kept only if it has other subgraphs, which `Model::subgraph` may have to import.
  Bytes file = {};
  std::filesystem::path path = {};
  /// Of a TFLite file that is not kept.
  std::vector<TfliteTensor> tflite_tensors = {};
};

}  // namespace treadle
