// Reading a model of any format.
#pragma once

#include <filesystem>

#include "core/memory/bytes.h"
#include "ir/source_graph.h"

namespace treadle {

/// `path` is where the bytes come from, or empty. Every Error names it. Only TFLite has a
/// `subgraph` other than 0, and only ONNX reads `weights`.
ir::SourceModel import_model(const Bytes& bytes, const std::filesystem::path& path, size_t subgraph,
                             const Model::Weights& weights);

}  // namespace treadle
