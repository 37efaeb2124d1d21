// The delegate's options: treadle's own, and those of Arm NN's delegate.
#pragma once

#include <map>
#include <string>

#include "treadle/options.h"

namespace treadle::plugins::litert {

struct Settings {
  Options options;
  bool may_leave_nodes = true;
};

/// Starts from TREADLE_OPTIONS. Throws for a wrong name or value, or a backend without a device.
Settings read_settings(const std::map<std::string, std::string>& given);

}  // namespace treadle::plugins::litert
