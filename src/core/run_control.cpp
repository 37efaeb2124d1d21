#include "core/run_control.h"

#include <utility>

#include "core/error.h"
#include "platform/machine_memory.h"
#include "platform/threads/background.h"

namespace treadle {
namespace {

/// Soon enough for someone who has pressed Ctrl-C, and so seldom that the answer may take a lock.
constexpr double kMillisecondsBetweenPolls = 100;

thread_local RunControl* current = nullptr;

}  // namespace

RunControl::ScopedRunControl::ScopedRunControl(RunControl& control, const RunLimits& limits)
    : outer_(std::exchange(current, &control)) {
  control.limits_ = limits;
  control.is_cancelled_ = false;
  control.stopwatch_ = {};
  control.next_poll_milliseconds_ = kMillisecondsBetweenPolls;
}

RunControl::ScopedRunControl::~ScopedRunControl() { current = outer_; }

void RunControl::check_clock() {
  const double now = milliseconds();
  if (limits_.deadline && now > 1000 * *limits_.deadline) {
    throw Interruption{{ErrorCode::deadline,
                        fmt::format("the run has passed its deadline of {} s", *limits_.deadline)}};
  }
  if (limits_.should_stop == nullptr || now < next_poll_milliseconds_) return;
  if ((*limits_.should_stop)()) cancel();
  next_poll_milliseconds_ = milliseconds() + kMillisecondsBetweenPolls;
}

void check_interrupt() {
  RunControl* const control = current;
  if (control == nullptr) return;
  if (control->limits_.deadline || control->limits_.should_stop != nullptr) {
    control->check_clock();
  }
  if (control->is_cancelled_.load(std::memory_order_relaxed) || is_background_stop_requested()) {
    throw RunControl::Interruption{{ErrorCode::cancelled, "the run was cancelled"}};
  }
}

size_t memory_limit() {
  static const size_t machine = usable_memory();
  const size_t given = current != nullptr ? current->limits_.memory_limit : 0;
  return given > 0 ? given : machine;
}

void check_memory(size_t bytes, std::string_view what) {
  if (bytes <= memory_limit()) return;
  fail(ErrorCode::out_of_memory, "{} would take {} bytes, and memory_limit is {}", what, bytes,
       memory_limit());
}

}  // namespace treadle
