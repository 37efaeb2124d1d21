// The thread pool's promises: each task once, from any callers, at rest when idle, and after a
// fork.
#include "platform/threads/thread_pool.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <latch>
#include <optional>

#include "platform/cores.h"

namespace treadle {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

/// How often each task ran.
std::vector<int> count_calls(ThreadPool& pool, int tasks) {
  std::vector<int> calls(tasks);
  pool.run(tasks, [&](std::int64_t task, int /*thread*/) { ++calls[task]; });
  return calls;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int tasks = 0; tasks < 200; ++tasks) {
      ASSERT_EQ(count_calls(pool, tasks), std::vector(tasks, 1));
    }
  }
}

TEST(ThreadPool, WakesItsSleepingWorkers) {
  ThreadPool pool(3);
  std::this_thread::sleep_for(20ms);
  std::latch together(3);
  std::vector<int> threads(3);
  pool.run(3, [&](std::int64_t task, int thread) {
    together.arrive_and_wait();
    threads[task] = thread;
  });
  EXPECT_THAT(threads, testing::UnorderedElementsAre(0, 1, 2));
}

TEST(ThreadPool, LeavesASingleTaskToTheCaller) {
  ThreadPool pool(3);
  std::thread::id runner;
  pool.run(1, [&](std::int64_t /*task*/, int /*thread*/) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(ThreadPool, ServesSeveralCallers) {
  ThreadPool pool(3);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int iteration = 0; iteration < 500; ++iteration)
        ASSERT_EQ(count_calls(pool, 17), std::vector(17, 1));
    });
  }
}

TEST(ThreadPool, LeavesEachRivalItsShareOfTheCores) {
  const int cores = usable_cores();
  ThreadPool pool(2 * cores);
  const auto highest_thread = [&] {
    std::vector<int> threads(8 * static_cast<size_t>(cores));
    pool.run(std::ssize(threads), [&](std::int64_t task, int thread) {
      threads[task] = thread;
      std::this_thread::sleep_for(1ms);
    });
    return std::ranges::max(threads);
  };
  {
    const std::array<ThreadPool::ActiveRun, 2> rivals;
    EXPECT_LT(highest_thread(), std::max(cores / 2, 1));
  }
  // Alone again, it has all its threads: else this would never end.
  std::latch together(pool.threads());
  pool.run(pool.threads(), [&](std::int64_t, int) { together.arrive_and_wait(); });
}

TEST(ThreadPool, UsesNoProcessorTimeWhenIdle) {
  ThreadPool pool(4);
  count_calls(pool, 100);
  std::this_thread::sleep_for(50ms);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(100ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 100);
}

TEST(ThreadPool, WorksAndEndsInAForkedChild) {
  std::optional<ThreadPool> pool(4);
  count_calls(*pool, 100);
  const auto in_child = [&] {
    const bool is_right = count_calls(*pool, 100) == std::vector(100, 1);
    pool.reset();
    std::_Exit(is_right ? 0 : 1);
  };
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace treadle
