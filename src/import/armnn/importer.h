// Reading a model that Arm NN has serialised.
#pragma once

#include "core/memory/bytes.h"
#include "ir/source_graph.h"

namespace treadle::armnn {

/// Real files lack the identifier that the schema declares, so this goes by their structure.
bool is_model(std::string_view bytes);

ir::SourceModel import_model(const Bytes& bytes);

}  // namespace treadle::armnn
