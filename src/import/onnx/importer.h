// Reading an ONNX model.
#pragma once

#include <filesystem>

#include "core/memory/bytes.h"
#include "ir/source_graph.h"

namespace treadle::onnx {

/// ONNX has no signature, but writers put a small `ir_version` first.
bool starts_like_model(std::string_view bytes);

/// `path` is where the bytes come from, or empty. External data is looked for in `weights`, and
/// then beside it.
ir::SourceModel import_model(const Bytes& bytes, const std::filesystem::path& path,
                             const Model::Weights& weights);

}  // namespace treadle::onnx
