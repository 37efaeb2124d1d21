// What a Model holds.
#pragma once

#include <filesystem>

#include "core/bytes.h"
#include "ir/source_graph.h"
#include "treadle/model.h"

namespace treadle {

struct Model::Contents : ir::SourceModel {
  static Model read(const Bytes& file, const std::filesystem::path& path, size_t subgraph,
                    const Weights& weights = {});

  /// Kept only if it has other subgraphs, which `Model::subgraph` may have to import.
  Bytes file = {};
  std::filesystem::path path = {};
};

}  // namespace treadle
