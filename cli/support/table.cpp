#include "support/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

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

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

void Table::print() const {
  std::vector<std::size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += alignments_[i] == 'l' ? fmt::format("{:<{}}  ", row[i], widths[i])
                                    : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    fmt::print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
  }
}

}  // namespace treadle::cli
