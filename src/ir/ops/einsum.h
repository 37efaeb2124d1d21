// Einstein summation, as transposes and matrix products.
#pragma once

#include <string_view>

#include "ir/graph_builder.h"

namespace treadle::ir {

/// `equation` is in NumPy's notation, such as "...ij,jk->...ik". Operands are taken left to right.
Value einsum(std::string_view equation, const Values& operands);

}  // namespace treadle::ir
