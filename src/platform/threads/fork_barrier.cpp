#include "platform/threads/fork_barrier.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "platform/threads/background.h"
#include "stopwatch.h"

namespace treadle {
namespace {

constexpr double kYieldMilliseconds = 500;

std::atomic<int> pending_forks = 0;
std::atomic<int> firm_barriers = 0;
std::atomic<int> yielding_barriers = 0;
thread_local int own_barriers = 0;

std::atomic<int>& barriers_of(ForkBarrier::Kind kind) {
  return kind == ForkBarrier::Kind::firm ? firm_barriers : yielding_barriers;
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

void before_fork() {
  ++pending_forks;
  if (is_background_thread()) return;  // A driver is starting a helper program.
  const Stopwatch waited;
  while (firm_barriers > 0 ||
         (yielding_barriers > 0 && waited.milliseconds() < kYieldMilliseconds)) {
    pause_briefly();
  }
}

void after_fork_in_parent() { --pending_forks; }

void after_fork_in_child() { pending_forks = firm_barriers = yielding_barriers = 0; }

[[maybe_unused]] const bool kHoldsForks =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;

}  // namespace

ForkBarrier::ForkBarrier(Kind kind) : kind_(kind) {
  if (!is_background_thread()) return;
  std::atomic<int>& barriers = barriers_of(kind);
  // A fork that is waiting goes first, unless it is waiting for this very thread.
  for (++barriers; own_barriers == 0 && pending_forks > 0; ++barriers) {
    --barriers;
    while (pending_forks > 0) pause_briefly();
  }
  ++own_barriers;
}

ForkBarrier::~ForkBarrier() {
  if (!is_background_thread()) return;
  --own_barriers;
  --barriers_of(kind_);
}

}  // namespace treadle
