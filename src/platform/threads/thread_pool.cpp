#include "platform/threads/thread_pool.h"

#include <algorithm>
#include <system_error>
#include <tuple>

#include "platform/cores.h"
#include "platform/process.h"
#include "platform/threads/background.h"
#include "stopwatch.h"

namespace treadle {
namespace {

// The fields of the state.
constexpr std::uint32_t kOpen = 1U << 12U;
constexpr std::uint32_t kWorkersInside = kOpen - 1;
constexpr std::uint32_t kNextLoop = kOpen << 1U;

/// Long enough to bridge the serial steps of a run, since waking a thread takes as long as many
/// whole kernels do.
constexpr double kSpinMilliseconds = 0.5;

/// How many ActiveRuns there are. Like the processor, this belongs to the whole process.
std::atomic<int> active_runs = 0;
std::atomic<int> busy_cores = 0;

[[maybe_unused]] const bool kFreesCoresInChild = (on_fork_in_child([] { busy_cores = 0; }), true);

/// Waits a moment. Now and then it offers the core to others, for when threads outnumber cores.
void relax(int attempt) {
  constexpr int kAttemptsPerYield = 256;
  if (attempt % kAttemptsPerYield == 0) std::this_thread::yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace

ThreadPool::ActiveRun::ActiveRun() {
  if (!is_background_thread()) ++active_runs;
}

ThreadPool::ActiveRun::~ActiveRun() {
  if (!is_background_thread()) --active_runs;
}

ThreadPool::BusyCore::BusyCore() { ++busy_cores; }

ThreadPool::BusyCore::~BusyCore() { --busy_cores; }

ThreadPool::ThreadPool(int threads, bool spins)
    : admitted_(threads),
      shares_(std::clamp<int>(threads, 1, kWorkersInside)),
      spins_(spins),
      cores_(threads > 1 ? usable_cores() : 1),
      process_(process_id()),
      workers_(std::make_unique<std::vector<std::jthread>>()) {
  workers_->reserve(shares_.size());
  for (int thread = 1; thread < this->threads(); ++thread) {
    try {
      workers_->emplace_back([this, thread] { serve(thread); });
    } catch (const std::system_error&) {
      break;
    }
  }
}

ThreadPool::~ThreadPool() {
  is_stopping_ = true;
  admit(threads());
  state_ += kNextLoop;
  state_.notify_all();
  // A forked child has the handles but not the threads, and can neither join nor detach them.
  if (process_id() != process_) std::ignore = workers_.release();
}

void ThreadPool::run_loop(std::int64_t tasks, Loop loop) {
  const int share = tasks > 1 ? fair_share() : 1;
  if (share == 1 || is_taken_.test_and_set(std::memory_order_acquire)) {
    for (std::int64_t task = 0; task < tasks; ++task) loop.call(loop.context, task, 0);
    return;
  }
  admit(share);
  loop_ = loop;
  for (int thread = 0; thread < threads(); ++thread) {
    shares_[thread].next.store(tasks * thread / threads(), std::memory_order_relaxed);
    shares_[thread].end = tasks * (thread + 1) / threads();
  }
  state_ += kNextLoop + kOpen;
  state_.notify_all();
  take_tasks(0);
  state_ -= kOpen;
  for (int attempt = 1; (state_ & kWorkersInside) != 0; ++attempt) relax(attempt);
  is_taken_.clear(std::memory_order_release);
}

int ThreadPool::fair_share() const {
  const int rivals = active_runs.load(std::memory_order_relaxed);
  const int busy = busy_cores.load(std::memory_order_relaxed);
  if (is_background_thread()) return rivals > 0 ? 1 : threads();
  if (rivals <= 1 && busy == 0) return threads();
  return std::clamp((cores_ - busy) / std::max(rivals, 1), 1, threads());
}

void ThreadPool::admit(int count) {
  if (admitted_.load(std::memory_order_relaxed) == count) return;
  admitted_ = count;
  admitted_.notify_all();
}

void ThreadPool::take_tasks(int thread) noexcept {
  for (int distance = 0; distance < threads(); ++distance) {
    Share& share = shares_[(thread + distance) % threads()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const std::int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) loop_.call(loop_.context, task, thread);
    }
  }
}

void ThreadPool::serve(int thread) {
  std::uint32_t last_loop = 0;
  for (std::uint32_t state = state_; !is_stopping_; state = state_) {
    if (const int admitted = admitted_; thread >= admitted) {
      admitted_.wait(admitted);
    } else if ((state & kOpen) == 0 || state / kNextLoop == last_loop) {
      await_change(state);
    } else if (state_.compare_exchange_weak(state, state + 1)) {
      last_loop = state / kNextLoop;
      take_tasks(thread);
      --state_;
    }
  }
}

void ThreadPool::await_change(std::uint32_t state) const {
  const Stopwatch stopwatch;
  for (int attempt = 1; state_.load(std::memory_order_relaxed) == state; ++attempt) {
    relax(attempt);
    if (!spins_ || stopwatch.milliseconds() > kSpinMilliseconds) state_.wait(state);
  }
}

}  // namespace treadle
