// Weights that a TFLite file stores in fewer bytes than their shape says.
#pragma once

#include "import/flatbuffer.h"
#include "ir/constant.h"

namespace treadle::tflite {

/// The dense form of the elements in `stored`, whose places the SparsityParameters give.
ir::ConstantPointer sparse_constant(const ir::TensorType& type, const Bytes& stored,
                                    const FlatTable& sparsity);

/// Signed integers of four bits, the low half of each byte first, as int8.
ir::ConstantPointer four_bit_constant(const Sizes& shape, const Bytes& stored);

}  // namespace treadle::tflite
