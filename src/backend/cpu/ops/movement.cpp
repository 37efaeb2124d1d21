// The ops that only move elements, of any type, by fixed strides.
#include "backend/cpu/ops/copy.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

Strided source_of(Builder& builder, const Access& access) {
  return {builder.address(access), access.view.strides};
}

}  // namespace

std::string add_view(Builder& builder, const Group& group) {
  const Access& input = group.operands[0];
  const Sizes& shape = input.view.shape;
  builder.add(copy_loop(builder.kernels(), builder.dtype(input), shape, source_of(builder, input),
                        {builder.address(group.outputs[0]), dense_strides(shape)}));
  return "copy";
}

std::string add_concat(Builder& builder, const Group& group, const ir::Concat& op) {
  const ir::TensorType& type = builder.graph().type(group.outputs[0]);
  Strided target{builder.address(group.outputs[0]), dense_strides(type.shape)};
  bool copies = false;
  for (const Access& part : group.inputs) {
    const Sizes& shape = part.view.shape;
    const Strided source = source_of(builder, part);
    if (source.address != target.address) {
      builder.add(copy_loop(builder.kernels(), type.dtype, shape, source, target));
      copies = true;
    }
    target.address =
        target.address.plus(shape[op.axis] * target.strides[op.axis], size_of(type.dtype));
  }
  return copies ? "concat" : "concat in place";
}

std::string add_pad(Builder& builder, const Group& group, const ir::Pad& op) {
  const Access& input = group.inputs[0];
  builder.add(pad_loops(builder.kernels(), builder.dtype(input), input.view.shape,
                        source_of(builder, input), op, builder.address(group.inputs[1]),
                        builder.address(group.outputs[0])));
  return "pad";
}

}  // namespace treadle::cpu
