// Guessing what a mistyped name should have been.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace treadle::cli {

/// Such as " (did you mean 'image'?)", or nothing if no known name is near.
std::string suggestion(std::string_view name, const std::vector<std::string>& known);

}  // namespace treadle::cli
