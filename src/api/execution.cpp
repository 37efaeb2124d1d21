#include <algorithm>
#include <cstring>

#include "api/execution_contents.h"
#include "core/memory/host_memory.h"
#include "core/parse.h"
#include "execute/inputs.h"

namespace treadle {
namespace {

/// Past the end if there is none.
size_t position_in(const std::vector<TensorInfo>& infos, std::string_view name) {
  return std::ranges::find(infos, name, &TensorInfo::name) - infos.begin();
}

void check_target(const TensorInfo& output, const Tensor& tensor) {
  if (tensor.dtype() == output.dtype) return;
  fail(ErrorCode::invalid_argument, "output '{}' is {}, and cannot be bound to a {} tensor",
       output.name, name_of(output.dtype), name_of(tensor.dtype()));
}

Tensor pinned_tensor(const runtime::BackendSet& backends, const ir::TensorType& type) {
  const std::vector<runtime::MemoryId> memories = backends.memories();
  if (memories.size() == 1 || type.size() == 0) return {type.dtype, type.shape};
  Tensor tensor;
  const backend::MemorySpace& space = *backends.space_of(memories[1]);
  const auto pin = [&] {
    space.allocate_pinned(type.byte_size()).lend(tensor, type.dtype, type.shape);
  };
  if (!attempt(pin)) return {type.dtype, type.shape};  // Plain memory is only slower.
  std::memset(tensor.data(), 0, tensor.byte_size());
  return tensor;
}

}  // namespace

Execution::Contents::Contents(std::shared_ptr<runtime::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)),
      context_(dispatcher_->make_tensors()),
      is_bound_(model().inputs.size()),
      targets_(model().outputs.size()),
      demands_(model().outputs.size()),
      state_(model()) {}

void Execution::Contents::bind(std::string_view name, Tensor tensor) {
  const TensorInfo& info = info_of(name);
  if (const size_t input = position_in(model().inputs, name); input < is_bound_.size()) {
    runtime::check_input(info, tensor.dtype(), tensor.shape());
    if (state_.has_input(input)) return state_.give(input, std::move(tensor));
    tensors().inputs()[input] = std::move(tensor);
    is_bound_[input] = true;
    return;
  }
  const size_t output = output_index(name);
  check_target(info, tensor);
  if (tensor.is_on_device()) use_final_plan();
  unbind(output);
  tensors().bindings()[output].may_stay_on_device = tensor.is_on_device();
  targets_[output] = std::move(tensor);
}

void Execution::Contents::bind_on_demand(std::string_view name,
                                         std::function<Tensor(const Shape&)> allocator) {
  const size_t output = output_index(name);
  if (!allocator) fail(ErrorCode::invalid_argument, "the allocator of '{}' is empty", name);
  unbind(output);
  demands_[output] = [this, output, allocator = std::move(allocator)](const ir::TensorType& type) {
    if (targets_[output]) return;  // The segment starts again, after a backend's failure.
    const Integers sizes = hints_of(type.shape);
    Tensor tensor = allocator({sizes.begin(), sizes.end()});
    check_target(model().outputs[output], tensor);
    targets_[output] = std::move(tensor);
    choose_target(output);
  };
  tensors().bindings()[output].on_type = &demands_[output];
}

Tensor Execution::Contents::allocate(std::string_view name, const std::optional<Shape>& shape) {
  const TensorInfo& info = info_of(name);
  const ir::TensorType type{info.dtype, shape ? *shape : runtime::fixed_shape(info)};
  Tensor tensor = pinned_tensor(use_final_plan(), type);
  bind(name, tensor);
  return tensor;
}

void Execution::Contents::keep_on_device(std::string_view name) {
  const size_t output = output_index(name);
  use_final_plan();
  unbind(output);
  tensors().bindings()[output].may_stay_on_device = true;
}

void Execution::Contents::carry(std::string_view output, std::string_view input) {
  const runtime::Carry carry{position_in(model().outputs, output), input_index(input)};
  if (carry.output == targets_.size())
    fail_unknown("output", output, runtime::names_of(model().outputs));
  if (state_.has_input(carry.input)) return state_.add(carry);
  state_.add(carry);
  if (is_bound_[carry.input]) state_.give(carry.input, tensors().inputs()[carry.input]);
  is_bound_[carry.input] = true;
  unbind(carry.output);
  has_new_carries_ = true;
}

void Execution::Contents::run(const NamedTensors& inputs) {
  std::optional<runtime::CarriedState> before;
  try {
    for (const auto& [name, tensor] : inputs) {
      if (state_.has_input(input_index(name)) && !before) before = state_;
      bind(name, tensor);
    }
    run();
  } catch (...) {
    has_outputs_ = false;
    if (before) state_ = *std::move(before);
    throw;
  }
}

void Execution::Contents::reset_state() {
  tensors().reset_variables();
  state_.reset();
}

void Execution::Contents::run() {
  has_outputs_ = false;
  for (size_t input = 0; input < is_bound_.size(); ++input) {
    if (!is_bound_[input]) runtime::fail_missing(model().inputs[input]);
  }
  if (has_new_carries_) tensors().use(&dispatcher_->carrying_graph(state_.carries()));
  has_new_carries_ = false;
  state_.lend(tensors());
  choose_targets();
  dispatcher_->run(context_);
  state_.check_outputs(tensors());
  fill_targets();
  state_.commit(tensors());
  tensors().commit_variables();
  has_outputs_ = true;
}

const Tensor& Execution::Contents::output(std::string_view name) {
  const size_t index = output_index(name);
  if (!has_outputs_) fail(ErrorCode::invalid_argument, "there are no outputs until a run succeeds");
  return tensors().outputs()[index];
}

const TensorInfo& Execution::Contents::info_of(std::string_view name) const {
  for (const auto* infos : {&model().inputs, &model().outputs}) {
    if (const size_t at = position_in(*infos, name); at < infos->size()) return (*infos)[at];
  }
  std::vector<std::string_view> known = runtime::names_of(model().inputs);
  std::ranges::copy(runtime::names_of(model().outputs), std::back_inserter(known));
  fail_unknown("input or output", name, known);
}

size_t Execution::Contents::input_index(std::string_view name) const {
  const size_t index = position_in(model().inputs, name);
  if (index == is_bound_.size()) fail_unknown("input", name, runtime::names_of(model().inputs));
  return index;
}

size_t Execution::Contents::output_index(std::string_view name) const {
  const size_t index = position_in(model().outputs, name);
  if (index == targets_.size()) fail_unknown("output", name, runtime::names_of(model().outputs));
  if (state_.has_output(index)) {
    fail(ErrorCode::invalid_argument, "output '{}' is carried, and so stays within the Execution",
         name);
  }
  return index;
}

const runtime::BackendSet& Execution::Contents::use_final_plan() {
  const runtime::Executor& executor = dispatcher_->final_executor();
  context_.needs_final_plan = true;
  return executor.backends();
}

void Execution::Contents::unbind(size_t output) {
  targets_[output].reset();
  demands_[output] = nullptr;
  tensors().bindings()[output] = {.must_be_own = true};
}

void Execution::Contents::choose_targets() {
  for (size_t output = 0; output < targets_.size(); ++output) {
    if (!demands_[output]) continue;
    targets_[output].reset();
    tensors().bindings()[output].target = nullptr;
  }
  for (size_t output = 0; output < targets_.size(); ++output) {
    if (targets_[output]) choose_target(output);
  }
}

/// Memory that the run still reads is filled afterwards, unless the output is an Update of it.
void Execution::Contents::choose_target(size_t output) {
  const Tensor& target = *targets_[output];
  const auto is_in_the_way = [&](const Tensor& other) { return overlap(target, other); };
  const auto inputs_in_the_way = std::ranges::count_if(tensors().inputs(), is_in_the_way);
  runtime::OutputBinding& binding = tensors().bindings()[output];
  binding.target = inputs_in_the_way <= 1 ? &target : nullptr;
  binding.target_is_input = inputs_in_the_way == 1;
  for (size_t other = 0; other < targets_.size(); ++other) {
    if (other == output || !targets_[other] || !is_in_the_way(*targets_[other])) continue;
    fail(ErrorCode::invalid_argument, "outputs '{}' and '{}' are bound to the same memory",
         model().outputs[std::min(output, other)].name,
         model().outputs[std::max(output, other)].name);
  }
}

void Execution::Contents::fill_targets() {
  const std::span<Tensor> results = tensors().outputs();
  for (size_t index = 0; index < targets_.size(); ++index) {
    // No segment computes a constant output, and so none has asked for its tensor.
    if (demands_[index] && !targets_[index]) demands_[index](ir::type_of(results[index]));
  }
  for (size_t index = 0; index < targets_.size(); ++index) {
    if (!targets_[index] || targets_[index]->size() >= results[index].size()) continue;
    fail(ErrorCode::invalid_argument, "output '{}' has the shape {}, and its bound tensor only {}",
         model().outputs[index].name, to_string(results[index].shape()),
         to_string(targets_[index]->shape()));
  }
  for (size_t index = 0; index < targets_.size(); ++index) {
    Tensor& result = results[index];
    if (!targets_[index] || overlap(*targets_[index], result)) continue;
    copy_elements(result, *targets_[index]);
    Memory::of(*targets_[index]).lend(result, result.dtype(), result.shape());
  }
}

Execution::Execution(std::unique_ptr<Contents> contents) : contents_(std::move(contents)) {}
Execution::Execution(Execution&&) noexcept = default;
Execution& Execution::operator=(Execution&&) noexcept = default;
Execution::~Execution() = default;

void Execution::bind(std::string_view name, Tensor tensor) {
  guarded([&] { contents_->bind(name, std::move(tensor)); });
}

void Execution::bind_on_demand(std::string_view name,
                               std::function<Tensor(const Shape&)> allocator) {
  guarded([&] { contents_->bind_on_demand(name, std::move(allocator)); });
}

Tensor Execution::allocate(std::string_view name, const std::optional<Shape>& shape) {
  return guarded([&] { return contents_->allocate(name, shape); });
}

void Execution::keep_on_device(std::string_view name) {
  guarded([&] { contents_->keep_on_device(name); });
}

void Execution::carry(std::string_view output, std::string_view input) {
  guarded([&] { contents_->carry(output, input); });
}

void Execution::run(const NamedTensors& inputs) {
  guarded([&] { contents_->run(inputs); });
}

void Execution::run() {
  guarded([&] { contents_->run(); });
}

const Tensor& Execution::output(std::string_view name) const { return contents_->output(name); }

void Execution::cancel() { contents_->context().cancel(); }

void Execution::reset_state() { contents_->reset_state(); }

}  // namespace treadle
