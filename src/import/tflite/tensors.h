// What a TFLite file says about one tensor.
#pragma once

#include <optional>
#include <string>

#include "import/encoding.h"
#include "import/flatbuffer.h"
#include "treadle/model.h"

namespace treadle::tflite {

struct TensorDescription {
  TensorInfo info;
  Encoding encoding;
  Sizes shape;  ///< With the sizes at which the model was converted, where an axis is free.
  ir::ConstantPointer constant;
  bool is_variable = false;
};

/// `buffers` are the model's, and `file` holds them.
TensorDescription describe_tensor(const FlatTable& tensor, const std::vector<FlatTable>& buffers,
                                  const Bytes& file);

}  // namespace treadle::tflite
