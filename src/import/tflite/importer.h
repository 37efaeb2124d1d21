// Reading a TFLite model.
#pragma once

#include "core/memory/bytes.h"
#include "ir/source_graph.h"

namespace treadle::tflite {

bool is_model(std::string_view bytes);

ir::SourceModel import_model(const Bytes& bytes, size_t subgraph);

}  // namespace treadle::tflite
