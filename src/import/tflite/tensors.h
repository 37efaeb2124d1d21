// What a TFLite file says about one tensor.
#pragma once

#include <optional>
#include <string>

#include "import/encoding.h"
#include "import/flatbuffer.h"
#include "treadle/model.h"

namespace treadle::tflite {

/// Blocks along a tensor's last axis. Their parameters are other tensors.
struct QuantizedBlocks {
  int64_t scales;
  int64_t zero_points;  ///< Negative if there are none.
  int64_t size;
};

struct TensorDescription {
  TensorInfo info;
  Encoding encoding;
  Sizes shape;  ///< With the sizes at which the model was converted, where an axis is free.
  ir::ConstantPointer constant;
  bool is_variable = false;

  /// If it has any, `constant` holds the codes, and `encoding` is that of the floats they stand
  /// for.
  std::optional<QuantizedBlocks> blocks;
};

TensorDescription describe_without_constant(const FlatTable& tensor);

/// `buffers` are the model's, and `file` holds them.
TensorDescription describe_tensor(const FlatTable& tensor, const std::vector<FlatTable>& buffers,
                                  const Bytes& file);

}  // namespace treadle::tflite
