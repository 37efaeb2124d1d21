// Joining the tables in which each file of a format lists its operators.
#pragma once

#include <initializer_list>

namespace treadle {

template <typename Table>
Table merged(std::initializer_list<Table (*)()> families) {
  Table all;
  for (const auto family : families) all.merge(family());
  return all;
}

}  // namespace treadle
