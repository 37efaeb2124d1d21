// Reading and writing the integer fields of binary formats.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace treadle::cli {

/// A cursor over bytes that throws rather than go past their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::endian order = std::endian::little)
      : rest_(bytes), order_(order) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) throw std::runtime_error("the file is cut short or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  ByteReader& skip(std::uint64_t count) {
    take(count);
    return *this;
  }

  /// Reads an unsigned integer that is `width` bytes wide.
  std::uint64_t integer(std::size_t width) {
    const std::string_view field = take(width);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const char byte = field[order_ == std::endian::big ? i : width - 1 - i];
      value = value << 8 | static_cast<unsigned char>(byte);
    }
    return value;
  }

 private:
  std::string_view rest_;
  std::endian order_;
};

/// `value` in `width` bytes, the least significant first.
inline std::string little_endian(std::uint64_t value, std::size_t width) {
  std::string bytes;
  for (std::size_t i = 0; i < width; ++i, value >>= 8) bytes += static_cast<char>(value & 0xff);
  return bytes;
}

}  // namespace treadle::cli
