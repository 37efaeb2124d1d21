// Adding a layer that only moves elements, and so can keep their quantisation.
#pragma once

#include "import/builder/draft.h"

namespace treadle::building {

/// The composite gets `data` and then `indices`, and gives `count` results.
Operands add_movement(Draft& draft, std::string_view name, const Operands& data,
                      Composite composite, const Operands& indices = {}, size_t count = 1);

}  // namespace treadle::building
