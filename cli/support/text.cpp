#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace treadle::cli {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string_view trim(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::optional<std::int64_t> parse_natural(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || value < 0) return std::nullopt;
  return value;
}

std::optional<Shape> parse_shape(std::string_view text) {
  std::vector<std::string_view> pieces = split(text, ',');
  if (trim(pieces.back()).empty()) pieces.pop_back();
  Shape shape;
  for (const std::string_view piece : pieces) {
    const std::optional<std::int64_t> size = parse_natural(trim(piece));
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

}  // namespace treadle::cli
