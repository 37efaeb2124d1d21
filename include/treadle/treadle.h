// All of treadle's C++ interface.
#pragma once

#include <string_view>

#include "treadle/builder.h"
#include "treadle/data_type.h"
#include "treadle/devices.h"
#include "treadle/error.h"
#include "treadle/execution.h"
#include "treadle/model.h"
#include "treadle/options.h"
#include "treadle/plan.h"
#include "treadle/session.h"
#include "treadle/tensor.h"

namespace treadle {

/// The library's version, such as "0.1.0".
TREADLE_API std::string_view version();

}  // namespace treadle
