// All tensors of a TFLite file, for tools that inspect one.
#pragma once

#include <string_view>
#include <vector>

#include "treadle/model.h"

namespace treadle::tflite {

/// Those of a subgraph that exists. It leaves out any that it cannot describe.
std::vector<TfliteTensor> list_tensors(std::string_view file, size_t subgraph);

}  // namespace treadle::tflite
