#include "eval/evaluate.h"

#include <algorithm>

#include "core/memory/host_memory.h"
#include "eval/kernels.h"
#include "ir/shape_inference.h"
#include "util/overloaded.h"

namespace treadle::eval {

void evaluate(const ir::Primitive& primitive, Inputs inputs, Outputs outputs) {
  if (std::ranges::all_of(outputs, [](const Tensor& output) { return output.size() == 0; })) return;
  const auto dispatch = [&]<typename Op>([[maybe_unused]] const Op& op) {
    if constexpr (kIsAnyOf<Op, ir::Reshape, ir::Transpose, ir::Slice, ir::Broadcast>) {
      compute_view(primitive, inputs[0], outputs[0]);
    } else {
      compute(op, inputs, outputs);
    }
  };
  std::visit(dispatch, primitive);
}

std::vector<Tensor> evaluate(const ir::Primitive& primitive, Inputs inputs) {
  std::vector<ir::TensorType> input_types;
  for (const Tensor& input : inputs) input_types.push_back(ir::type_of(input));
  std::vector<Tensor> outputs;
  for (const ir::TensorType& type : ir::infer_types(primitive, input_types)) {
    outputs.push_back(uninitialized_tensor(type.dtype, type.shape));
  }
  evaluate(primitive, inputs, outputs);
  return outputs;
}

}  // namespace treadle::eval
