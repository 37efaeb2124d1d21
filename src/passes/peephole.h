// Local rules that replace one node, as it is added, by something simpler.
#pragma once

#include "ir/graph_builder.h"

namespace treadle::passes {

/// A Value that equals the node's result, which has `type`; an empty Value if no rule applies.
ir::Value simplify(const ir::Primitive& primitive, const ir::Values& inputs,
                   const ir::TensorType& type);

/// If the operand that is computed last comes through a Reshape, the same result with the function
/// applied first, where it can fuse into that operand's producer. Else an empty Value.
ir::Value apply_before_reshape(const ir::Elementwise& op, ir::Values inputs);

}  // namespace treadle::passes
