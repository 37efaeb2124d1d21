// What an Arm NN file says about one tensor.
#pragma once

#include "import/builder/draft.h"
#include "import/flatbuffer.h"

namespace treadle::armnn {

/// From a TensorInfo. An axis that is not specified has size -1.
building::OperandType read_type(const FlatTable& info);

/// From a ConstTensor in `file`, whose elements stay there. Empty if the table is missing.
Operand read_constant(const FlatTable& tensor, const Bytes& file);

}  // namespace treadle::armnn
