// Turning a picture into the tensor that a model's input expects.
#pragma once

#include <optional>
#include <vector>

#include "formats/picture.h"
#include "treadle/model.h"
#include "treadle/tensor.h"

namespace treadle::cli {

/// Each value is (pixel * scale - mean) / deviation, where a pixel runs from 0 to 255.
struct PixelOptions {
  std::optional<double> scale;    ///< By default 1/255 for a float input, else 1.
  std::vector<double> mean;       ///< None, one, or one for each channel in the model's order.
  std::vector<double> deviation;  ///< Likewise.
  bool bgr = false;
};

/// Resizes the picture and lays it out, with the channels and type that `input` declares.
Tensor picture_to_tensor(const Picture& picture, const TensorInfo& input,
                         const PixelOptions& options);

}  // namespace treadle::cli
