// Which of a Session's backends are made with it, and which are left to its worker.
#pragma once

#include <functional>

#include "backend/registry.h"

namespace treadle::runtime {

struct BackendChoice {
  backend::BackendEntries immediate;
  /// Null if `immediate` has all. Else that has only the host's, and this gives those before it.
  std::function<backend::BackendEntries()> open_devices = nullptr;
};

/// All errors and warnings about the options come from here, and none from `open_devices`.
BackendChoice choose_backends(const Options& options);

}  // namespace treadle::runtime
