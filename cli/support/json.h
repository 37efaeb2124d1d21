// Printing results as JSON.
#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace treadle::cli {

using Json = nlohmann::ordered_json;

inline void print_json(const Json& json) {
  // Names come from files and drivers, so they need not be valid UTF-8.
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace treadle::cli
