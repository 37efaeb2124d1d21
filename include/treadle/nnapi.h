// NNAPI's operations as layers of a Builder. libneuralnetworks.so is built on this.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "treadle/builder.h"

namespace treadle {

/// What an NNAPI model declares about an operation's output.
struct NnapiResult {
  DataType dtype = DataType::float32;
  std::optional<Quantization> quantization = {};
  std::optional<Shape> shape = {};  ///< Empty if the rank is not known. A size of -1 is not known.
};

/// Whether `add_nnapi_operation` knows that name. IF and WHILE are the Builder's own layers.
TREADLE_API bool has_nnapi_operation(std::string_view name);

/// Adds an operation such as "CONV_2D". The inputs are NNAPI's, its scalar parameters included, and
/// those of int32 have no quantisation. Shapes are checked when the model is compiled.
TREADLE_API Operands add_nnapi_operation(Builder& builder, std::string_view name,
                                         const Operands& inputs,
                                         const std::vector<NnapiResult>& results);

}  // namespace treadle
