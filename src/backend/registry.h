// The backends by name. This is the one place that knows them all.
#pragma once

#include "backend/backend.h"
#include "treadle/options.h"

namespace treadle::backend {

/// The backends that the options name, in order. Throws if one is unknown or has no device.
Backends create_backends(const Options& options);

}  // namespace treadle::backend
