// What a TFLite file says about all of its tensors, for tools that inspect one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "treadle/model.h"

namespace treadle {

struct TfliteTensor {
  TensorInfo info;

  /// Empty unless it is quantised; else one entry, or one for each entry of `quantized_axis`.
  std::vector<double> scales;
  std::vector<double> zero_points;
  std::int64_t quantized_axis = 0;
};

/// The tensors of one of the file's subgraphs: its inputs, outputs, weights and intermediate
/// results. Those of a kind that treadle does not support, such as strings, are left out.
TREADLE_API std::vector<TfliteTensor> list_tflite_tensors(std::span<const std::byte> file,
                                                          std::size_t subgraph = 0);

}  // namespace treadle
