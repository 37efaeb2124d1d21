#include "formats/exif.h"

#include <array>
#include <cstdint>
#include <stdexcept>

#include "support/bytes.h"

namespace treadle::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kOrientationTag = 0x0112;

// For the tag's values 1 to 8.
constexpr std::array<Orientation, 8> kOrientations = {{
    {},
    {.reverse_columns = true},
    {.reverse_rows = true, .reverse_columns = true},
    {.reverse_rows = true},
    {.transpose = true},
    {.reverse_rows = true, .transpose = true},
    {.reverse_rows = true, .reverse_columns = true, .transpose = true},
    {.reverse_columns = true, .transpose = true},
}};

std::string_view exif_in_jpeg(std::string_view file) {
  constexpr std::uint64_t kApplicationSegment1 = 0xffe1;
  constexpr std::uint64_t kStartOfScan = 0xffda;
  constexpr std::string_view kPrefix = "Exif\0\0"sv;

  ByteReader reader(file.substr(kJpegSignature.size()), std::endian::big);
  for (auto marker = reader.integer(2); marker != kStartOfScan; marker = reader.integer(2)) {
    const std::string_view segment = reader.take(reader.integer(2) - 2);
    if (marker == kApplicationSegment1 && segment.starts_with(kPrefix)) {
      return segment.substr(kPrefix.size());
    }
  }
  return {};
}

std::string_view exif_in_png(std::string_view file) {
  ByteReader reader(file.substr(kPngSignature.size()), std::endian::big);
  while (!reader.rest().empty()) {
    const std::uint64_t size = reader.integer(4);
    if (reader.take(4) == "eXIf") return reader.take(size);
    reader.skip(size + 4);  // With its checksum.
  }
  return {};
}

// EXIF data is a TIFF file, whose first directory holds the tag.
Orientation orientation_in(std::string_view exif) {
  const std::endian order = exif.starts_with("MM") ? std::endian::big : std::endian::little;
  ByteReader directory(exif, order);
  directory.skip(ByteReader(exif, order).skip(4).integer(4));
  for (std::uint64_t left = directory.integer(2); left > 0; --left) {
    ByteReader entry(directory.take(12), order);
    if (entry.integer(2) != kOrientationTag) continue;
    const std::uint64_t index = entry.skip(6).integer(2) - 1;
    if (index < kOrientations.size()) return kOrientations[index];
  }
  return {};
}

}  // namespace

Orientation find_orientation(std::string_view file) {
  try {
    const auto exif = file.starts_with(kPngSignature) ? exif_in_png(file) : exif_in_jpeg(file);
    return exif.empty() ? Orientation() : orientation_in(exif);
  } catch (const std::runtime_error&) {
    return {};  // Viewers, too, show such a picture as it is stored.
  }
}

}  // namespace treadle::cli
