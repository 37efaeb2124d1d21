// Resizing a picture the way that training pipelines do.
#pragma once

#include <cstddef>

#include "formats/picture.h"

namespace treadle::cli {

/// Bilinear resampling with antialiasing, as in Pillow and torchvision.
Picture resize(const Picture& picture, std::size_t height, std::size_t width);

}  // namespace treadle::cli
