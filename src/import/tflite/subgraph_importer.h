// Turning TFLite's subgraphs into source graphs.
//
// TFLite keeps state in variable tensors and in resource variables. Each becomes one more input of
// the main graph, for its value before a run, and one more output, for its value after.
#pragma once

#include <map>

#include "import/tflite/operator_reader.h"
#include "import/unsupported.h"

namespace treadle::tflite {

/// What all subgraphs of one model share.
struct ImportContext {
  Bytes file;
  std::vector<FlatTable> buffers;
  std::vector<FlatTable> subgraphs;
  ir::SourceModel& model;
  std::vector<std::string> operator_names = {};
  Unsupported unsupported = {};

  /// By index. One that is still being imported is null.
  std::map<int64_t, GraphPointer> imported = {};
};

/// Fills in `context.model`, which is not fit for use if `context.unsupported` has entries.
void import_main_graph(ImportContext& context);

}  // namespace treadle::tflite
