// Ending a run early, because its time is up or because another thread says so.
#pragma once

#include <atomic>
#include <optional>

#include "base/stopwatch.h"

namespace treadle::backend {

class Interrupt {
 public:
  /// `deadline` is in seconds from now.
  void begin_run(std::optional<double> deadline) {
    is_cancelled_ = false;
    deadline_ = deadline;
    stopwatch_ = {};
  }

  /// The only function that other threads may call.
  void cancel() { is_cancelled_ = true; }

  double milliseconds() const { return stopwatch_.milliseconds(); }

  /// Throws if the run must end.
  void check() const {
    if (is_cancelled_.load(std::memory_order_relaxed) || deadline_) check_closely();
  }

 private:
  void check_closely() const;

  std::atomic<bool> is_cancelled_ = false;
  std::optional<double> deadline_;
  Stopwatch stopwatch_;
};

}  // namespace treadle::backend
