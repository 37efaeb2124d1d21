// The library's version, which the build supplies.
#include <array>

#include "treadle/treadle.h"

namespace treadle {

std::string_view version() { return TREADLE_VERSION; }

std::string_view name_of(ErrorCode code) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"invalid_argument", "file", "invalid_model", "unsupported", "device", "out_of_memory",
       "internal", "timeout", "deadline", "cancelled"});
  return kNames.at(static_cast<std::size_t>(code));
}

}  // namespace treadle
