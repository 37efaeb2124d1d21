// Names for what a format knows only by its position.
#pragma once

#include <fmt/core.h>

#include <set>
#include <string>

namespace treadle {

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
