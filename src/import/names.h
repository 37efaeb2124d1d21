// Names for what a format knows only by its position or its number.
#pragma once

#include <fmt/core.h>

#include <set>
#include <string>
#include <string_view>

namespace treadle {

/// Word `index` of a list in which a space follows each word, or nothing if there are too few.
inline std::string_view word_at(std::string_view words, int index) {
  if (index < 0) return {};
  for (; index > 0 && !words.empty(); --index) words.remove_prefix(words.find(' ') + 1);
  return words.substr(0, words.find(' '));
}

/// For inputs or outputs, where a name may be missing or come twice.
class DistinctNames {
 public:
  /// The name for the next position: `name`, unless that is empty or taken.
  std::string next(std::string name) {
    const size_t position = taken_.size();
    while (name.empty() || !taken_.insert(name).second) name += fmt::format(":{}", position);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

}  // namespace treadle
