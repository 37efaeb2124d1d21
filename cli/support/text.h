// Splitting text, and reading numbers from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "treadle/tensor.h"

namespace treadle::cli {

/// The pieces between the separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The text without any of `characters` at either end.
std::string_view trim(std::string_view text, std::string_view characters = " \t");

/// The value of a text that is decimal digits and nothing else.
std::optional<std::int64_t> parse_natural(std::string_view text);

/// The sizes in a text such as "1,3,224,224", "5," or "".
std::optional<Shape> parse_shape(std::string_view text);

}  // namespace treadle::cli
