// Printing results as JSON.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace treadle::cli {

using Json = nlohmann::ordered_json;

/// On one line, unless `indent` is given.
inline std::string to_text(const Json& json, int indent = -1) {
  // Names come from files and drivers, so they need not be valid UTF-8, or fit for a terminal.
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { fmt::print("{}\n", to_text(json, 2)); }

}  // namespace treadle::cli
