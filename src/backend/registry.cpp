#include "backend/registry.h"

#include "backend/reference/reference_backend.h"
#include "base/error.h"

namespace treadle {

std::vector<Device> devices() { return {reference::describe_device()}; }

namespace backend {

Backends create_backends(const Options& options) {
  for (const std::string& name : options.backends) {
    if (name != "reference") fail(ErrorCode::invalid_argument, "unknown backend '{}'", name);
  }
  Backends backends;
  backends.push_back(reference::create_backend());
  return backends;
}

}  // namespace backend
}  // namespace treadle
