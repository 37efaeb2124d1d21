// Opens a Session's devices and compiles its chosen plan, on a background thread.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "api/start/warm_up.h"

namespace treadle::runtime {

/// Safe to use from many threads, but not in a forked child. It has a thread only while it has
/// work, and that thread keeps it alive.
class PlanWorker : public std::enable_shared_from_this<PlanWorker> {
 public:
  /// Gives the Executor on all backends, or null if there is no device beside the CPU.
  using Opener = std::function<std::unique_ptr<Executor>()>;
  using Warn = std::function<void(const std::string&)>;

  PlanWorker(Opener open, Warn warn) : open_(std::move(open)), warn_(std::move(warn)) {}

  /// Begins to open the devices.
  void start();

  /// It replaces one that has not begun: the latest shapes are the likeliest to come again.
  void request(WarmUp warm_up);

  /// Waits for the work in progress, calling `poll` now and then, and does the rest on this
  /// thread. Returns null if there is no device.
  Executor* finish(const std::function<void()>& poll);

  /// Makes the work in progress end soon, and does not wait for that.
  void stop() { stop_.request_stop(); }

  /// Null until it is worth trying.
  Executor* ready_executor() const { return stage_ == Stage::ready ? executor_.get() : nullptr; }

  // Neither is true until the drivers have answered.
  bool has_found_no_device() const { return stage_ == Stage::no_device; }
  bool has_found_device() const { return stage_ == Stage::cold || stage_ == Stage::ready; }

  Visits last_rehearsal();

 private:
  enum class Stage : std::uint8_t { unopened, cold, ready, no_device };
  class Shift;

  // These two need the lock.
  bool has_work_for_thread() const;
  void start_thread_if_needed();

  bool keeps_thread();
  void serve();
  void open();
  void warm_up();
  void try_to(const std::function<void()>& work);

  // Only the thread that has set `is_busy_` changes these.
  Opener open_;
  Warn warn_;
  bool has_warned_ = false;
  std::unique_ptr<Executor> executor_;
  std::atomic<Stage> stage_ = Stage::unopened;

  std::stop_source stop_;
  std::mutex mutex_;
  bool is_busy_ = false;
  int waiters_ = 0;
  std::shared_ptr<const WarmUp> request_;  ///< It stays here until it is done.
  Visits last_rehearsal_;
};

}  // namespace treadle::runtime
