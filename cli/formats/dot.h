// A plan as a Graphviz graph.
#pragma once

#include <string>

#include "treadle/plan.h"

namespace treadle::cli {

std::string serialize_dot(const Plan& plan);

}  // namespace treadle::cli
