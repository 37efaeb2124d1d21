// The op for whatever has no tuned kernel: src/eval's, on the Program's buffers.
#include "backend/cpu/ops/ops.h"
#include "core/memory/device_memory.h"
#include "eval/evaluate.h"
#include "ir/symbolic_graph.h"

namespace treadle::cpu {
namespace {

struct Argument {
  DataType dtype;
  Dims shape;
  Address address;
};

/// Points the first of `tensors` at the arguments, and returns those.
std::span<Tensor> lend(const std::vector<Argument>& arguments, const Frame& frame,
                       std::vector<Tensor>& tensors) {
  if (tensors.size() < arguments.size()) tensors.resize(arguments.size());
  for (size_t index = 0; const auto& [dtype, dims, address] : arguments) {
    Integers shape;
    for (const Dim& dim : dims) shape.push_back(frame[dim]);
    Memory{frame.at<std::byte>(address)}.lend(tensors[index++], dtype, shape);
  }
  return std::span(tensors).first(arguments.size());
}

ShapeFunction<ir::Primitive> with_plain_sizes(ir::Primitive primitive) {
  Sizes sizes;
  for_each_symbolic_size(primitive, [&](Size& size) { sizes.push_back(size); });
  const auto fill_in = [primitive](const Integers& numbers) {
    ir::Primitive plain = primitive;
    for_each_symbolic_size(plain, [next = numbers.begin()](Size& size) mutable { size = *next++; });
    return plain;
  };
  return ShapeFunction<ir::Primitive>(fill_in, sizes);
}

}  // namespace

std::string add_reference(Builder& builder, const Group& group) {
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  for (const Access& input : group.inputs) {
    inputs.push_back({builder.dtype(input), dims_of(input.view.shape), builder.address(input)});
  }
  for (const ir::ValueId output : group.outputs) {
    const auto& [dtype, shape] = builder.graph().type(output);
    outputs.push_back({dtype, dims_of(shape), builder.address(output)});
  }
  const PerShape<ir::Primitive> op = builder.per_shape(with_plain_sizes(group.anchor->op));
  builder.add({.compute = [=](const Frame& frame, Range /*items*/) {
    // Most of these ops are index arithmetic on a few numbers, which allocating would dominate.
    thread_local std::vector<Tensor> operands;
    thread_local std::vector<Tensor> results;
    eval::evaluate(frame[op], lend(inputs, frame, operands), lend(outputs, frame, results));
  }});
  return "reference";
}

}  // namespace treadle::cpu
