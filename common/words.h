// A list of names as one string, which unlike an array of them needs no relocations.
#pragma once

#include <string_view>

namespace treadle {

/// Word `index` of a list in which a space follows each word, or nothing if there are too few.
inline std::string_view word_at(std::string_view words, int index) {
  if (index < 0) return {};
  for (; index > 0 && !words.empty(); --index) words.remove_prefix(words.find(' ') + 1);
  return words.substr(0, words.find(' '));
}

}  // namespace treadle
