// The order in which a graph's nodes can run. Files should list them so, but converters may not.
#pragma once

#include "import/onnx/proto.h"

namespace treadle::onnx {

/// The file's own order, but with each node after those that it reads. Throws on a cycle.
std::vector<const NodeProto*> execution_order(const GraphProto& graph);

}  // namespace treadle::onnx
