#include "execute/model_tensors.h"

#include <algorithm>
#include <array>

#include "core/memory/device_memory.h"
#include "core/memory/host_memory.h"
#include "platform/process.h"

namespace treadle::runtime {

ModelTensors::ModelTensors(const ir::SourceModel& model, std::optional<std::uint32_t> seed)
    : graph_inputs(model.graph.inputs.size()),
      graph_bindings(model.outputs.size(), {.must_be_own = true}),
      graph_outputs(model.graph.outputs.size()),
      initial_variables_(model.initial_state),
      unseeded_variable_(seed ? std::nullopt : model.unseeded_state) {
  graph_bindings.resize(graph_outputs.size(), {.may_stay_on_device = true, .must_be_own = true});
  reset_variables();
  if (seed && model.unseeded_state) set_random_state(*model.unseeded_state, std::array{0U, *seed});
}

void ModelTensors::use(const CarryingGraph* carrying) {
  const size_t input_count = graph_inputs.size() - extent_count();
  const size_t output_count = graph_bindings.size() - extent_count();
  carrying_ = carrying;
  graph_inputs.resize(input_count + extent_count());
  graph_bindings.resize(output_count + extent_count());
  release_outputs();
}

std::vector<ir::TensorType> ModelTensors::input_types() {
  std::vector<ir::TensorType> types;
  std::ranges::transform(inputs(), std::back_inserter(types), ir::type_of);
  for (size_t index = 0; index < extent_count(); ++index) {
    types[carrying_->carries[index].input].shape = state_shape(input_extents()[index]);
  }
  return types;
}

void ModelTensors::begin_run() {
  // A forked child must not repeat its parent's numbers.
  if (unseeded_variable_ && entropy_owner_ != process_id()) {
    std::array<std::uint32_t, 2> words = {};
    fill_with_entropy(words);
    set_random_state(*unseeded_variable_, words);
    entropy_owner_ = process_id();
  }
  release_outputs();
}

void ModelTensors::commit_variables() {
  std::ranges::swap_ranges(variables_in(graph_outputs), variables());
}

void ModelTensors::reset_variables() { std::ranges::copy(initial_variables_, variables().begin()); }

void ModelTensors::release_outputs() {
  graph_outputs.resize(graph_bindings.size());
  std::ranges::for_each(graph_outputs, Memory::release);
}

void ModelTensors::set_random_state(size_t variable, std::span<const std::uint32_t> words) {
  Tensor& initial = initial_variables_[variable];
  initial = copy_to_tensor(initial.dtype(), initial.shape(), words.data());
  variables()[variable] = initial;
}

}  // namespace treadle::runtime
