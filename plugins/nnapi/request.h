// One of NNAPI's executions: its buffers, its state and its results.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "nnapi/memory.h"

namespace treadle::neuralnetworks {

class Request {
 public:
  explicit Request(std::shared_ptr<const Compilation> compilation);

  const std::shared_ptr<const Compilation>& compilation() const { return compilation_; }

  // Each of these throws once a computation has begun.

  void allow_padding(bool allow);
  void set_reusable(bool is_reusable);
  void set_measured(bool is_measured);
  void set_timeout(Nanoseconds timeout);
  void set_loop_timeout(Nanoseconds timeout);
  void set_buffer(Direction direction, std::int32_t position,
                  const ANeuralNetworksOperandType* type, std::span<std::byte> bytes);
  void set_memory(Direction direction, std::int32_t position,
                  const ANeuralNetworksOperandType* type, std::shared_ptr<SharedMemory> memory,
                  size_t offset, size_t length);

  /// Throws unless the size of each output is known before it is computed.
  void check_output_sizes() const;

  /// Throws unless it is ready. `compute` or `complete` must follow, on any thread.
  void begin();

  /// Gives the result code. `timeout` is a further limit, unless it is 0.
  int compute(Nanoseconds timeout = {}) noexcept;
  int complete(int result) noexcept;

  /// The shape that an output had, and whether it fitted.
  std::pair<Shape, bool> output_shape(std::int32_t position) const;
  std::optional<Nanoseconds> duration() const;

 private:
  enum class State : std::uint8_t { preparing, computing, completed };

  struct Argument {
    OperandType type;
    std::span<std::byte> bytes;  ///< Null if it is left out.
    std::shared_ptr<SharedMemory> memory;
    bool is_set = false;
    Shape computed_shape;
    bool fits = true;

    bool is_omitted() const { return bytes.data() == nullptr; }
    Tensor as_input() const;
    Tensor as_output(const Shape& shape) const;
    void receive(const Tensor& result);
  };

  void check_preparing() const {
    check_state(state_ == State::preparing, "the execution has begun");
  }
  void check_completed() const {
    check_state(state_ == State::completed, "the execution has not completed");
  }
  void set(Direction direction, std::int32_t position, const ANeuralNetworksOperandType* type,
           std::span<std::byte> bytes, std::shared_ptr<SharedMemory> memory);
  void run();

  std::shared_ptr<const Compilation> compilation_;
  std::vector<Argument> inputs_;
  std::vector<Argument> outputs_;
  bool allows_padding_ = false;
  bool is_reusable_ = false;
  bool is_measured_ = false;
  Nanoseconds timeout_{0};
  Nanoseconds loop_timeout_ = kDefaultLoopTimeout;

  /// What follows it is written only while it is `computing`.
  std::atomic<State> state_ = State::preparing;
  int result_ = ANEURALNETWORKS_NO_ERROR;
  Nanoseconds duration_{0};
};

}  // namespace treadle::neuralnetworks
