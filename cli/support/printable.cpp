#include "support/printable.h"

#include <fmt/core.h>

namespace treadle::cli {

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    // In UTF-8, the second set of controls is 0xc2 and then 0x80 to 0x9f.
    const bool is_wide_control = result.ends_with('\xc2') && code >= 0x80 && code < 0xa0;
    if (is_wide_control) result.pop_back();
    const bool is_control = is_wide_control || code < ' ' || code == 0x7f;
    result += is_control ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

}  // namespace treadle::cli
