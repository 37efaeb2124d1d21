#include "api/carried_state.h"

#include <algorithm>

#include "core/error.h"
#include "core/memory/device_memory.h"
#include "execute/inputs.h"

namespace treadle::runtime {
namespace {

/// The free axis of a state that is the batch, if any, given the first axis of another input. It
/// has that axis's name or, where names say nothing, is the first that is free.
std::optional<size_t> batch_axis(const std::vector<Dimension>& state, const Dimension& leading) {
  const auto is_free = [](const Dimension& axis) { return !axis.size; };
  const auto is_named = [&](const Dimension& axis) {
    return is_free(axis) && !axis.name.empty() && axis.name == leading.name;
  };
  auto axis = std::ranges::find_if(state, is_named);
  if (axis == state.end() && is_free(leading)) {
    axis = std::ranges::find_if(state, is_free);
    const bool is_misnamed = axis != state.end() && axis != state.begin() && !axis->name.empty();
    if (is_misnamed || std::ssize(state) == 1) return std::nullopt;
  }
  return axis == state.end() ? std::nullopt : std::optional<size_t>(axis - state.begin());
}

}  // namespace

void CarriedState::add(Carry carry) {
  if (std::ranges::count(carries_, carry) > 0) return;
  const TensorInfo& output = model_->outputs[carry.output];
  const TensorInfo& input = model_->inputs[carry.input];
  if (has_output(carry.output) || has_input(carry.input)) {
    fail(ErrorCode::invalid_argument, "'{}' is carried already",
         has_input(carry.input) ? input.name : output.name);
  }
  if (output.dtype != input.dtype) {
    fail(ErrorCode::invalid_argument,
         "output '{}' is {}, and cannot be carried to '{}', which is {}", output.name,
         name_of(output.dtype), input.name, name_of(input.dtype));
  }
  const auto place = std::ranges::lower_bound(carries_, carry);
  entries_.emplace(entries_.begin() + (place - carries_.begin()));
  carries_.insert(place, carry);
}

bool CarriedState::has_input(size_t input) const {
  return std::ranges::count(carries_, input, &Carry::input) > 0;
}
bool CarriedState::has_output(size_t output) const {
  return std::ranges::count(carries_, output, &Carry::output) > 0;
}

void CarriedState::give(size_t input, Tensor tensor) {
  const auto carry = std::ranges::find(carries_, input, &Carry::input);
  Tensor extent = extent_of(tensor.shape());
  entries_[carry - carries_.begin()] = {std::move(tensor), std::move(extent)};
}

void CarriedState::reset() { std::ranges::fill(entries_, std::nullopt); }

Shape CarriedState::first_shape(const TensorInfo& info, ModelTensors& tensors) const {
  if (!info.shape) fail_missing(info);
  Shape shape;
  for (const Dimension& axis : *info.shape) shape.push_back(axis.size.value_or(0));
  for (size_t input = 0; input < model_->inputs.size(); ++input) {
    const auto& other = model_->inputs[input].shape;
    if (has_input(input) || !other || other->empty()) continue;
    if (const std::optional<size_t> axis = batch_axis(*info.shape, other->front())) {
      shape[*axis] = tensors.inputs()[input].shape()[0];
      break;
    }
  }
  return shape;
}

void CarriedState::lend(ModelTensors& tensors) {
  for (size_t index = 0; index < carries_.size(); ++index) {
    const auto [output, input] = carries_[index];
    Tensor& buffer = tensors.inputs()[input];
    Tensor& extent = tensors.input_extents()[index];
    if (const std::optional<Entry>& entry = entries_[index]) {
      buffer = entry->buffer;
      extent = entry->extent;
    } else {
      buffer = Tensor(model_->inputs[input].dtype, first_shape(model_->inputs[input], tensors));
      extent = extent_of(buffer.shape());
    }
    // Only a run gives a buffer with room, and only that room is written in place. So the caller's
    // tensors never change, and a run that fails changes no state.
    const bool has_room =
        !std::equal(buffer.shape().begin(), buffer.shape().end(), extent.shape().begin());
    tensors.bindings()[output] = {.may_stay_on_device = true,
                                  .must_be_own = true,
                                  .target = has_room ? &buffer : nullptr,
                                  .target_is_input = true};
  }
}

void CarriedState::check_outputs(ModelTensors& tensors) const {
  for (size_t index = 0; index < carries_.size(); ++index) {
    const auto [output, input] = carries_[index];
    const Tensor& next = tensors.outputs()[output];
    if (next.size() == 0 && tensors.inputs()[input].size() > 0) {
      fail(ErrorCode::invalid_argument, "output '{}' is empty, and would replace the state in '{}'",
           model_->outputs[output].name, model_->inputs[input].name);
    }
    const Shape& extent = tensors.output_extents()[index].shape();
    check_input(model_->inputs[input], next.dtype(), IntegerSpan(extent).first(extent.size() - 1));
  }
}

void CarriedState::commit(ModelTensors& tensors) {
  for (size_t index = 0; index < carries_.size(); ++index) {
    Entry& entry = entries_[index] ? *entries_[index] : entries_[index].emplace();
    std::swap(entry.buffer, tensors.outputs()[carries_[index].output]);
    std::swap(entry.extent, tensors.output_extents()[index]);
    Memory::release(tensors.outputs()[carries_[index].output]);
    Memory::release(tensors.inputs()[carries_[index].input]);
  }
}

}  // namespace treadle::runtime
