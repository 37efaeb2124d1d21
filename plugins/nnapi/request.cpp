#include "nnapi/request.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

namespace treadle::neuralnetworks {
namespace {

bool is_aligned(const void* address, DataType dtype) {
  return reinterpret_cast<std::uintptr_t>(address) % size_of(dtype) == 0;
}

/// The model's type, with the sizes that the caller's adds.
OperandType refined(OperandType type, const ANeuralNetworksOperandType* given) {
  if (given == nullptr) return type;
  const OperandType other = OperandType::of(*given);
  check(other.code == type.code && other.scale == type.scale &&
            other.zero_point == type.zero_point && type.learn(other.shape),
        "the type differs from the model's");
  return type;
}

}  // namespace

Tensor Request::Argument::as_input() const {
  check(!memory || memory->has_contents(), "an input's memory has no contents",
        ANEURALNETWORKS_OP_FAILED);
  if (type.dtype() == DataType::boolean || !is_aligned(bytes.data(), type.dtype())) {
    return copy_of(type, bytes.data());
  }
  return Tensor::view(type.dtype(), type.shape.value_or(Shape()), bytes.data());
}

Tensor Request::Argument::as_output(const Shape& shape) const {
  const size_t needed =
      std::accumulate(shape.begin(), shape.end(), size_of(type.dtype()), std::multiplies());
  if (needed == 0 || needed > bytes.size() || !is_aligned(bytes.data(), type.dtype())) {
    return {type.dtype(), shape};
  }
  return Tensor::view(type.dtype(), shape, bytes.data());
}

void Request::Argument::receive(const Tensor& result) {
  computed_shape = result.shape();
  if (is_omitted()) return;
  check(OperandType(type).learn(computed_shape),
        "an output's shape differs from the one that was given", ANEURALNETWORKS_OP_FAILED);
  fits = result.byte_size() <= bytes.size();
  if (fits && result.size() > 0 && result.data() != bytes.data()) {
    std::memcpy(bytes.data(), result.data(), result.byte_size());
  }
}

Request::Request(std::shared_ptr<const Compilation> compilation)
    : compilation_(std::move(compilation)),
      inputs_(compilation_->graph().inputs().size()),
      outputs_(compilation_->graph().outputs().size()) {
  compilation_->check_finished();
}

void Request::allow_padding(bool allow) {
  check_preparing();
  check_state(std::ranges::none_of(inputs_, &Argument::is_set) &&
                  std::ranges::none_of(outputs_, &Argument::is_set),
              "an input or output is set already");
  allows_padding_ = allow;
}

void Request::set_reusable(bool is_reusable) {
  check_preparing();
  is_reusable_ = is_reusable;
}

void Request::set_measured(bool is_measured) {
  compilation_->check_single_device();
  check_preparing();
  is_measured_ = is_measured;
}

void Request::set_timeout(Nanoseconds timeout) {
  compilation_->check_single_device();
  check_preparing();
  timeout_ = timeout;
}

void Request::set_loop_timeout(Nanoseconds timeout) {
  check_preparing();
  loop_timeout_ = std::clamp(timeout, Nanoseconds(1), kMaximumLoopTimeout);
}

void Request::set_buffer(Direction direction, std::int32_t position,
                         const ANeuralNetworksOperandType* type, std::span<std::byte> bytes) {
  check_preparing();
  set(direction, position, type, bytes, nullptr);
}

void Request::set_memory(Direction direction, std::int32_t position,
                         const ANeuralNetworksOperandType* type,
                         std::shared_ptr<SharedMemory> memory, size_t offset, size_t length) {
  check_preparing();
  const std::span bytes = memory->region({compilation_, direction, position}, offset, length);
  set(direction, position, type, bytes, std::move(memory));
}

void Request::set(Direction direction, std::int32_t position,
                  const ANeuralNetworksOperandType* type, std::span<std::byte> bytes,
                  std::shared_ptr<SharedMemory> memory) {
  Argument argument{refined(type_of_end(compilation_->graph(), direction, position), type), bytes,
                    std::move(memory), true};
  if (const std::optional<OperandType> held =
          argument.memory ? argument.memory->type() : std::nullopt) {
    check(argument.type.learn(held->shape), "the type differs from the memory's");
  }
  if (!argument.is_omitted() && (direction == Direction::input || argument.type.has_known_size())) {
    const size_t needed = argument.type.byte_size();
    check(allows_padding_ ? bytes.size() >= needed : bytes.size() == needed,
          "the length does not suit the operand");
  }
  Argument& place = (direction == Direction::input ? inputs_ : outputs_)[position];
  check_state(!place.is_set, "that input or output is set already");
  place = std::move(argument);
}

void Request::check_output_sizes() const {
  for (const Argument& output : outputs_) {
    check(output.is_omitted() || output.type.has_known_size(), "an output's size is not known");
  }
}

void Request::begin() {
  State state = state_;
  check_state(state == State::preparing || (state == State::completed && is_reusable_),
              "the execution is in use, or is not reusable");
  check(std::ranges::all_of(inputs_, &Argument::is_set) &&
            std::ranges::all_of(outputs_, &Argument::is_set),
        "an input or output is not set");
  check_state(state_.compare_exchange_strong(state, State::computing), "the execution is in use");
}

void Request::run() {
  Variation variation{.loop_timeout = loop_timeout_};
  NamedTensors tensors;
  for (size_t position = 0; position < inputs_.size(); ++position) {
    std::optional<size_t>& rank = variation.ranks.emplace_back();
    if (inputs_[position].is_omitted()) continue;
    Tensor tensor = inputs_[position].as_input();
    rank = tensor.shape().size();
    tensors.set(input_name(position), std::move(tensor));
  }
  const std::shared_ptr<ExecutionPool> pool = compilation_->pool_for(std::move(variation));
  auto execution = pool->executions.take([&] { return pool->session.execution(); });
  // The bindings outlive this Request, but each run replaces them all.
  for (size_t position = 0; const Argument& output : outputs_) {
    execution->bind_on_demand(output_name(position++),
                              [&output](const Shape& shape) { return output.as_output(shape); });
  }
  execution->run(tensors);
  for (size_t position = 0; Argument & output : outputs_) {
    output.receive(execution->output(output_name(position++)));
  }
  pool->executions.give_back(std::move(execution));
  check(std::ranges::all_of(outputs_, &Argument::fits), "an output's buffer is too small",
        ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE);
}

int Request::compute(Nanoseconds timeout) noexcept {
  if (timeout.count() == 0 || (timeout_.count() > 0 && timeout_ < timeout)) timeout = timeout_;
  const int result = result_of([&] {
    const TimeLimit limit(timeout);
    run();
    duration_ = limit.elapsed();
    limit.enforce();
  });
  // The call itself was sound, so NNAPI counts any fault in the data as the operation's.
  return complete(result == ANEURALNETWORKS_BAD_DATA ? ANEURALNETWORKS_OP_FAILED : result);
}

int Request::complete(int result) noexcept {
  for (const Argument& output : outputs_) {
    if (output.memory) output.memory->set_has_contents(result == ANEURALNETWORKS_NO_ERROR);
  }
  result_ = result;
  state_ = State::completed;
  return result;
}

std::pair<Shape, bool> Request::output_shape(std::int32_t position) const {
  check_completed();
  check_state(
      result_ == ANEURALNETWORKS_NO_ERROR || result_ == ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE,
      "the execution has failed");
  check(position >= 0 && position < std::ssize(outputs_), "there is no such output");
  return {outputs_[position].computed_shape, outputs_[position].fits};
}

std::optional<Nanoseconds> Request::duration() const {
  check_completed();
  if (!is_measured_ || result_ != ANEURALNETWORKS_NO_ERROR) return std::nullopt;
  return duration_;
}

}  // namespace treadle::neuralnetworks
