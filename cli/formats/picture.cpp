#include "formats/picture.h"

#include <limits>
#include <memory>

#include "formats/exif.h"
#include "support/failure.h"

#ifndef __clang_analyzer__  // The decoder's code is not ours to lint.
#define STB_IMAGE_IMPLEMENTATION
#endif
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#include <stb_image.h>

namespace treadle::cli {
namespace {

constexpr float kFrom16Bits = 257;  // 65535 / 255

Picture turn_upright(const stbi_us* samples, std::size_t height, std::size_t width,
                     Orientation orientation) {
  Picture picture = orientation.transpose ? Picture(width, height) : Picture(height, width);
  for (std::size_t row = 0; row < height; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      const std::size_t y = orientation.reverse_rows ? height - 1 - row : row;
      const std::size_t x = orientation.reverse_columns ? width - 1 - column : column;
      float* pixel = orientation.transpose ? picture.pixel(x, y) : picture.pixel(y, x);
      for (std::size_t channel = 0; channel < Picture::kChannels; ++channel) {
        pixel[channel] = static_cast<float>(*samples++) / kFrom16Bits;
      }
    }
  }
  return picture;
}

}  // namespace

bool is_picture(std::string_view bytes) {
  return bytes.starts_with(kPngSignature) || bytes.starts_with(kJpegSignature);
}

Picture parse_picture(std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<int>::max()) fail("the picture is larger than 2 GB");
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_us, void (*)(void*)> samples(
      stbi_load_16_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                               static_cast<int>(bytes.size()), &width, &height, nullptr,
                               Picture::kChannels),
      stbi_image_free);
  if (!samples) fail("the picture is cut short, damaged or of a kind that cannot be decoded");
  return turn_upright(samples.get(), height, width, find_orientation(bytes));
}

}  // namespace treadle::cli
