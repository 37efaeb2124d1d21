// Scan. The body is lowered as a Program is, and each step points its buffers at other memory.
#include <cstring>

#include "backend/common/work.h"
#include "backend/cpu/lower/lowering.h"
#include "backend/cpu/ops/ops.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "ir/symbolic_graph.h"
#include "util/text.h"

namespace treadle::cpu {
namespace {

/// Checking for an interrupt would slow steps shorter than this, so only one in 64 does.
constexpr double kShortStepOperations = 1e6;

/// Where one of the body's buffers is in each step.
struct MovingBuffer {
  size_t id;
  Address first;
  /// A state alternates between two copies, and an entry follows the position in its sequence.
  Dim odd_step_bytes = 0;
  Dim position_bytes = 0;
};

/// A step reads one of two copies, and writes the other.
struct ScanState {
  Address initial;
  Address copies;
  Address final;
  Dim bytes;
  Dim stride;
};

class ScanLoop {
 public:
  ScanLoop(Builder& builder, const Group& group, const ir::Scan& op)
      : op_(op),
        steps_(step_count(builder.graph(), *group.anchor)),
        unchecked_steps_(backend::operations_of(at_hints(*op.body)) < kShortStepOperations ? 63
                                                                                           : 0),
        body_(lower(*op.body, builder.resources())),
        pool_(&builder.resources().pool),
        arena_(builder.temporary(body_.arena_bytes.size() + 1, 1)),
        pointers_(builder.temporary(static_cast<int64_t>(body_.buffer_ids), sizeof(std::byte*))) {
    for (int64_t index = 0; index < op.state_count; ++index) {
      ScanState& state = states_.emplace_back();
      state.initial = builder.address(group.inputs[index]);
      state.final = builder.address(group.outputs[index]);
      state.bytes = bytes_of(op.body->inputs[index]);
      state.stride = round_up(state.bytes.size(), kAlignment);
      state.copies = builder.temporary(2 * state.stride.size(), 1);
    }
    for (const auto& [id, home, position, offset] : body_.buffers) {
      const auto index = static_cast<int64_t>(position);
      if (home == Buffer::Home::input) add_input(id, index, builder.address(group.inputs[index]));
      if (home == Buffer::Home::output)
        add_output(id, index, builder.address(group.outputs[index]));
    }
  }

  std::string method() const {
    std::vector<std::string> methods;
    for (const backend::KernelInfo& kernel : body_.kernels) methods.push_back(kernel.method);
    return "scan: " + join(methods);
  }

  void run(const Frame& frame) const {
    const std::span buffers(frame.at<std::byte*>(pointers_), body_.buffer_ids);
    for (const auto& [id, home, position, offset] : body_.buffers) {
      if (home == Buffer::Home::arena) buffers[id] = frame.at<std::byte>(arena_, frame[offset]);
      if (home == Buffer::Home::constant) buffers[id] = buffer_of(*body_.constants[position]);
    }
    for (const ScanState& state : states_) {
      std::memcpy(frame.at<std::byte>(state.copies), frame.at<std::byte>(state.initial),
                  frame[state.bytes]);
    }
    const int64_t steps = frame[steps_];
    for (int64_t step = 0; step < steps; ++step) run_step(frame, buffers, step);
    for (const ScanState& state : states_) {
      std::memcpy(frame.at<std::byte>(state.final),
                  frame.at<std::byte>(state.copies, steps % 2 * frame[state.stride]),
                  frame[state.bytes]);
    }
  }

 private:
  Size bytes_of(ir::ValueId value) const { return op_.body->type(value).byte_size(); }

  void add_input(size_t id, int64_t index, Address operand) {
    if (op_.is_state(index)) {
      moving_.push_back({id, states_[index].copies, states_[index].stride});
    } else {
      const Size entry = op_.is_sequence(index) ? bytes_of(op_.body->inputs[index]) : Size(0);
      moving_.push_back({id, operand, 0, entry});
    }
  }

  void add_output(size_t id, int64_t index, Address result) {
    if (op_.is_state(index)) {
      const ScanState& state = states_[index];
      moving_.push_back({id, state.copies.plus(state.stride.size(), 1), -state.stride.size()});
    } else {
      moving_.push_back({id, result, 0, bytes_of(op_.body->outputs[index])});
    }
  }

  void run_step(const Frame& frame, std::span<std::byte*> buffers, int64_t step) const {
    const int64_t position = op_.position(step, frame[steps_]);
    for (const auto& [id, first, odd_step_bytes, position_bytes] : moving_) {
      buffers[id] = frame.at<std::byte>(
          first, step % 2 * frame[odd_step_bytes] + position * frame[position_bytes]);
    }
    const Frame inner = frame.over(buffers);
    const bool checks = (step & unchecked_steps_) == 0;
    if (checks) check_interrupt();
    for (const CompiledOp& op : body_.ops) {
      op.run(inner, *pool_);
      if (checks) check_interrupt();
    }
    for (const ParallelLoop& loop : body_.output_copies) run_loop(loop, inner, *pool_);
  }

  ir::Scan op_;
  Dim steps_;
  int64_t unchecked_steps_;  ///< A mask of a step's number.
  Listing body_;
  ThreadPool* pool_;
  Address arena_;
  Address pointers_;  ///< To each of the body's buffers.
  std::vector<ScanState> states_;
  std::vector<MovingBuffer> moving_;
};

}  // namespace

std::string add_scan(Builder& builder, const Group& group, const ir::Scan& op) {
  const auto loop = std::make_shared<const ScanLoop>(builder, group, op);
  // A single item, whose ops share their own work among the threads.
  builder.add({.compute = [loop](const Frame& frame, Range /*items*/) { loop->run(frame); }});
  return loop->method();
}

}  // namespace treadle::cpu
