#include "api/start/warm_up.h"

#include <utility>

#include "core/memory/device_memory.h"
#include "core/memory/host_memory.h"

namespace treadle::runtime {

WarmUp WarmUp::preparation(std::map<std::string, Shape> shapes) {
  return WarmUp(std::move(shapes));
}

WarmUp WarmUp::rehearsal(const ModelTensors& tensors, bool has_graph_breaks) {
  if (!has_graph_breaks) return WarmUp(types_of(tensors.graph_inputs), tensors.carrying());
  Tensors copies;
  for (const Tensor& input : tensors.graph_inputs) {
    copy_elements(input, copies.emplace_back(uninitialized_tensor(input.dtype(), input.shape())));
  }
  return WarmUp(std::move(copies), tensors.carrying());
}

void WarmUp::apply(Executor& executor, RunContext& context) const {
  if (const auto* shapes = std::get_if<Shapes>(&inputs_)) return executor.prepare(*shapes);
  // With a seed, the random state stays as the inputs have it.
  context.tensors = ModelTensors(executor.model(), 0);
  context.tensors.use(carrying_);
  Tensors& inputs = context.tensors.graph_inputs;
  if (const auto* types = std::get_if<Types>(&inputs_)) {
    inputs.clear();
    for (const ir::TensorType& type : *types) inputs.emplace_back(type.dtype, type.shape);
  } else {
    inputs = std::get<Tensors>(inputs_);
  }
  executor.rehearse(context);
}

}  // namespace treadle::runtime
