// Printing results as JSON.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace treadle::cli {

using Json = nlohmann::ordered_json;

inline std::string to_text(const Json& json) {
  // Names come from files and drivers, so they need not be valid UTF-8, or fit for a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

inline void print_json(const Json& json) { fmt::print("{}", to_text(json)); }

}  // namespace treadle::cli
