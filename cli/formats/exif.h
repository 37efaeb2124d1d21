// Finding out from a picture's EXIF data how the camera was held.
#pragma once

#include <string_view>

namespace treadle::cli {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
inline constexpr std::string_view kJpegSignature = "\xff\xd8";

/// What to do to the stored pixels, in this order, to see the picture upright.
struct Orientation {
  bool reverse_rows = false;
  bool reverse_columns = false;
  bool transpose = false;
};

/// The orientation in a PNG or JPEG file. Missing or damaged EXIF data means upright.
Orientation find_orientation(std::string_view file);

}  // namespace treadle::cli
