// What a TFLite file says about one tensor.
#pragma once

#include <optional>
#include <string>

#include "import/flatbuffer.h"
#include "ir/graph_builder.h"
#include "treadle/model.h"

namespace treadle::tflite {

/// How a tensor's stored elements stand for the numbers that operators compute with.
struct Encoding {
  DataType dtype = DataType::float32;
  bool is_complex = false;  ///< If so, it has one more axis, for the two parts.

  /// Empty unless it is quantised; one entry, or one for each entry of `axis`.
  std::vector<double> scales;
  std::vector<double> zero_points;
  int64_t axis = 0;

  ir::Value decode(const ir::Value& stored) const;
  ir::Value encode(const ir::Value& numbers) const;
};

struct TensorDescription {
  TensorInfo info;
  Encoding encoding;
  Shape shape;  ///< With the sizes at which the model was converted, where an axis is free.
  ir::ConstantPointer constant;
  bool is_variable = false;
};

/// `buffers` are the model's, and `file` holds them.
TensorDescription describe_tensor(const FlatTable& tensor, const std::vector<FlatTable>& buffers,
                                  const Bytes& file);

}  // namespace treadle::tflite
