// Background threads, and what an exit or a fork does about them.
#include "platform/threads/background.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <thread>

#include "platform/process.h"
#include "platform/threads/fork_barrier.h"
#include "platform/threads/thread_pool.h"
#include "support/gate.h"

namespace treadle::test {
namespace {

/// The status of a forked child that ends with what `body` returns.
int status_of_child(const std::function<int()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(body());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Background, AnExitStopsATaskBeforeTheHandlersThatCameAfterItsStart) {
  static std::atomic<bool> has_returned = false;
  const auto task = [] {
    while (!is_background_stop_requested()) std::this_thread::yield();
    has_returned = true;
  };
  const auto start_and_exit = [&] {
    if (!start_in_background(task, {})) return 2;
    std::atexit([] { _exit(has_returned && !start_in_background([] {}, {}) ? 0 : 1); });
    std::exit(3);
  };
  EXPECT_EQ(status_of_child(start_and_exit), 0);
}

TEST(Background, AForkNeverFallsWithinAFirmBarrier) {
  std::atomic<bool> is_within = false;
  std::stop_source stop;
  const auto task = [&] {
    while (!is_background_stop_requested()) {
      const ForkBarrier barrier;
      is_within = true;
      const ForkBarrier nested;
      std::this_thread::yield();
      is_within = false;
    }
  };
  ASSERT_TRUE(start_in_background(task, stop));
  for (int forks = 0; forks < 20; ++forks) {
    EXPECT_EQ(status_of_child([&] { return is_within ? 1 : 0; }), 0);
  }
  stop.request_stop();
  join_background_threads();
}

TEST(Background, AYieldingBarrierLetsAForkThrough) {
  Gate gate;
  const auto task = [&] {
    const ForkBarrier barrier(ForkBarrier::Kind::yielding);
    gate.pass();
  };
  ASSERT_TRUE(start_in_background(task, {}));
  gate.await_visitor();
  const int forks = fork_count();
  EXPECT_EQ(status_of_child([&] { return fork_count() == forks + 1 ? 0 : 1; }), 0);
  gate.open();
  join_background_threads();
}

TEST(Background, ItsLoopsLeaveThePoolToAUsersRun) {
  ThreadPool pool(2);
  const ThreadPool::ActiveRun users_run;
  std::atomic<int> tasks_of_helpers = 0;
  const auto task = [&] {
    pool.run(1000, [&](std::int64_t /*task*/, int thread) {
      tasks_of_helpers += thread;
      std::this_thread::yield();
    });
  };
  ASSERT_TRUE(start_in_background(task, {}));
  join_background_threads();
  EXPECT_EQ(tasks_of_helpers, 0);
}

}  // namespace
}  // namespace treadle::test
