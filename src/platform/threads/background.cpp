#include "platform/threads/background.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <list>
#include <mutex>
#include <utility>

#include "platform/process.h"

namespace treadle {
namespace {

/// Not a std::thread, which a forked child could neither join nor destroy.
struct BackgroundThread {
  std::function<void()> task;
  std::stop_source stop;
  pthread_t handle = {};
  int forks = fork_count();
  std::atomic<bool> is_done = false;
};
using BackgroundThreads = std::list<BackgroundThread>;

thread_local const BackgroundThread* own_thread = nullptr;

std::mutex threads_mutex;
bool is_exiting = false;

/// It is made before the first exit handler is added, and so is destroyed after all have run.
BackgroundThreads& started_threads() {
  static BackgroundThreads threads;
  return threads;
}

void* run_task(void* argument) {
  auto& thread = *static_cast<BackgroundThread*>(argument);
  own_thread = &thread;
  pthread_setname_np(pthread_self(), "treadle-worker");
  std::exchange(thread.task, nullptr)();
  thread.is_done = true;
  return nullptr;
}

void join(const BackgroundThreads& threads) {
  for (const BackgroundThread& thread : threads) {
    if (thread.forks == fork_count()) pthread_join(thread.handle, nullptr);
  }
}

void stop_for_exit() {
  BackgroundThreads threads;
  {
    const std::scoped_lock lock(threads_mutex);
    if (std::exchange(is_exiting, true)) return;
    threads.swap(started_threads());
  }
  for (BackgroundThread& thread : threads) thread.stop.request_stop();
  join(threads);
}

/// A driver's compiler adds exit handlers as it goes, and the latest runs first. Only the
/// destructors of the exiting thread's own variables come before them all.
void hook_main_thread() {
  struct Hook {
    ~Hook() { stop_for_exit(); }
  };
  if (syscall(SYS_gettid) != getpid()) return;
  thread_local const Hook hook;
}

bool install_handlers() {
  started_threads();
  hook_main_thread();
  stop_background_first_at_exit();
  const auto unlock = [] { threads_mutex.unlock(); };
  return pthread_atfork([] { threads_mutex.lock(); }, unlock, unlock) == 0;
}

[[maybe_unused]] const bool kHasHandlers = install_handlers();

void join_finished_threads() {
  BackgroundThreads finished;
  {
    const std::scoped_lock lock(threads_mutex);
    if (is_exiting) return;
    BackgroundThreads& threads = started_threads();
    for (auto next = threads.begin(); next != threads.end();) {
      const auto thread = next++;
      if (thread->is_done) finished.splice(finished.end(), threads, thread);
    }
  }
  join(finished);
}

}  // namespace

bool start_in_background(std::function<void()> task, std::stop_source stop) {
  hook_main_thread();
  join_finished_threads();
  const std::scoped_lock lock(threads_mutex);
  if (is_exiting) return false;
  BackgroundThread& thread = started_threads().emplace_back();
  thread.task = std::move(task);
  thread.stop = std::move(stop);
  if (pthread_create(&thread.handle, nullptr, run_task, &thread) == 0) return true;
  started_threads().pop_back();
  return false;
}

std::jthread start_helper(std::function<void()> task) {
  return std::jthread([helped = own_thread, task = std::move(task)] {
    own_thread = helped;
    task();
  });
}

bool is_background_thread() { return own_thread != nullptr; }

bool is_background_stop_requested() {
  return own_thread != nullptr && own_thread->stop.stop_requested();
}

void stop_background_first_at_exit() { std::atexit(stop_for_exit); }

void join_background_threads() {
  BackgroundThreads threads;
  {
    const std::scoped_lock lock(threads_mutex);
    if (!is_exiting) threads.swap(started_threads());
  }
  join(threads);
}

}  // namespace treadle
