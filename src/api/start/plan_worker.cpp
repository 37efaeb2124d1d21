#include "api/start/plan_worker.h"

#include <chrono>
#include <thread>
#include <utility>

#include "core/guard.h"
#include "core/undisturbed.h"
#include "platform/process.h"
#include "platform/threads/background.h"
#include "platform/threads/thread_pool.h"

namespace treadle::runtime {
namespace {

constexpr std::chrono::milliseconds kPollInterval{1};

/// Lets one worker in the process compile at a time. Several would take cores from the user's runs,
/// and spoil each other's timings.
class CompilingPermit {
 public:
  CompilingPermit() : is_granted_(holder().exchange(fork_count()) != fork_count()) {}
  CompilingPermit(const CompilingPermit&) = delete;
  CompilingPermit& operator=(const CompilingPermit&) = delete;
  ~CompilingPermit() {
    if (is_granted_) holder() = kNobody;
  }

  explicit operator bool() const { return is_granted_; }

 private:
  static constexpr int kNobody = -1;

  /// The fork count of the holder's process, so that a child is not held up by its parent's worker.
  static std::atomic<int>& holder() {
    static std::atomic<int> forks = kNobody;
    return forks;
  }

  bool is_granted_;
};

}  // namespace

/// A time in which one of the user's threads does the work, in place of the background thread.
class PlanWorker::Shift {
 public:
  explicit Shift(PlanWorker& worker) : worker_(worker) {
    const std::scoped_lock lock(worker_.mutex_);
    ++worker_.waiters_;
  }
  Shift(const Shift&) = delete;
  Shift& operator=(const Shift&) = delete;

  ~Shift() {
    const std::scoped_lock lock(worker_.mutex_);
    --worker_.waiters_;
    if (has_begun_) worker_.is_busy_ = false;
    worker_.start_thread_if_needed();
  }

  bool try_to_begin() {
    const std::scoped_lock lock(worker_.mutex_);
    has_begun_ = !std::exchange(worker_.is_busy_, true);
    return has_begun_;
  }

 private:
  PlanWorker& worker_;
  bool has_begun_ = false;
};

void PlanWorker::start() {
  const std::scoped_lock lock(mutex_);
  start_thread_if_needed();
}

void PlanWorker::request(WarmUp warm_up) {
  auto latest = std::make_shared<const WarmUp>(std::move(warm_up));
  const std::scoped_lock lock(mutex_);
  if (stage_ == Stage::no_device) return;
  request_.swap(latest);
  start_thread_if_needed();
}

Executor* PlanWorker::finish(const std::function<void()>& poll) {
  Shift shift(*this);
  while (!shift.try_to_begin()) {
    poll();
    std::this_thread::sleep_for(kPollInterval);
  }
  poll();  // So that it sees the end of that work.
  if (stage_ == Stage::unopened) open();
  if (stage_ == Stage::no_device) return nullptr;
  warm_up();
  stage_ = Stage::ready;
  return executor_.get();
}

Visits PlanWorker::last_rehearsal() {
  const std::scoped_lock lock(mutex_);
  return last_rehearsal_;
}

bool PlanWorker::has_work_for_thread() const {
  return (stage_ == Stage::unopened || request_) && waiters_ == 0 && !stop_.stop_requested();
}

/// Without a thread, the work waits for the next request or for `finish`.
void PlanWorker::start_thread_if_needed() {
  if (is_busy_ || !has_work_for_thread()) return;
  is_busy_ = start_in_background([self = shared_from_this()] { self->serve(); }, stop_);
}

bool PlanWorker::keeps_thread() {
  const std::scoped_lock lock(mutex_);
  is_busy_ = has_work_for_thread();
  return is_busy_;
}

void PlanWorker::serve() {
  const TakingTurns turns;
  while (keeps_thread()) {
    try {
      if (stage_ == Stage::unopened) {
        open();
        continue;
      }
      if (const CompilingPermit permit; permit) {
        const ThreadPool::BusyCore own_core;
        warm_up();
      }
      std::this_thread::sleep_for(kPollInterval);  // Another Session's worker may take the permit.
    } catch (const std::exception&) {
      stop();  // It was stopped already, or there is not even the memory for a warning.
    }
  }
}

void PlanWorker::open() {
  try {
    executor_ = guarded(open_);
  } catch (const Error& error) {
    warn_(fmt::format("only cpu is used: {}", error.what()));
  }
  const std::scoped_lock lock(mutex_);
  stage_ = executor_ ? Stage::cold : Stage::no_device;
  if (!executor_) request_.reset();
}

void PlanWorker::warm_up() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const WarmUp> current = request_;
  lock.unlock();
  if (!current) return;
  RunContext context;
  try_to([&] { current->apply(*executor_, context); });

  const std::scoped_lock relock(mutex_);
  if (request_ == current) request_.reset();
  if (current->is_rehearsal()) last_rehearsal_.swap(context.visits);
  // A driver's first launch may be slow, so a rehearsal that is due comes before any user's run.
  if (current->is_rehearsal() || !request_) stage_ = Stage::ready;
}

/// The CPU has shown that the model suits these shapes, and a device that fails has its own
/// warning. So an error is one for zeros, or one that the user's own run would meet, or a bug.
void PlanWorker::try_to(const std::function<void()>& work) {
  try {
    guarded(work);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    if (error.code() != ErrorCode::internal || std::exchange(has_warned_, true)) return;
    warn_(fmt::format("the chosen plan could not be made ready: {}", error.what()));
  }
}

}  // namespace treadle::runtime
