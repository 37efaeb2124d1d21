// Decoding PNG and JPEG files.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace treadle::cli {

/// Rows of pixels, each with a red, a green and a blue value from 0 to 255.
struct Picture {
  static constexpr std::size_t kChannels = 3;

  Picture(std::size_t rows, std::size_t columns)
      : height(rows), width(columns), values(rows * columns * kChannels) {}

  float* pixel(std::size_t y, std::size_t x) { return &values[(y * width + x) * kChannels]; }
  const float* pixel(std::size_t y, std::size_t x) const {
    return &values[(y * width + x) * kChannels];
  }

  std::size_t height;
  std::size_t width;
  std::vector<float> values;
};

bool is_picture(std::string_view bytes);

/// The picture the right way up, whatever its depth and colour type. Transparency is dropped.
Picture parse_picture(std::string_view bytes);

}  // namespace treadle::cli
