// The operands that each operation takes and gives.
#pragma once

#include <span>
#include <string_view>

#include "nnapi/operand_type.h"

namespace treadle::neuralnetworks {

using OperandTypes = std::span<const OperandType* const>;

/// Such as "CONV_2D". Throws if there is no such code.
std::string_view name_of_operation(std::int32_t code);

/// Throws unless the types are those of a form of the operation, which is neither IF nor WHILE.
void check_signature(std::int32_t code, OperandTypes inputs, OperandTypes outputs);

/// Whether some of its inputs may be left out.
bool has_optional_inputs(std::int32_t code);

}  // namespace treadle::neuralnetworks
