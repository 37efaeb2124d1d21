// What a Model holds.
#pragma once

#include "ir/source_graph.h"
#include "treadle/model.h"

namespace treadle {

struct Model::Contents : ir::SourceModel {};

}  // namespace treadle
