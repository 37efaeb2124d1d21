// Threads that share the tasks of a loop with the thread that runs it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

namespace treadle {

/// A loop never waits for a worker to arrive, only for tasks that one has begun. So it ends even if
/// the workers are asleep, serve another caller, or were lost in a fork.
class ThreadPool {
 public:
  /// `threads` counts the caller. If the system refuses to start that many, fewer do the work.
  /// Unless `spins`, a worker goes to sleep as soon as it has nothing to do.
  explicit ThreadPool(int threads, bool spins = true);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Marks the caller as computing. While several do, on any pools, their loops leave each an equal
  /// share of the cores: threads that outnumber the cores only wait for each other. A background
  /// thread gets no share: it computes alone until the others have finished.
  class ActiveRun {
   public:
    ActiveRun();
    ActiveRun(const ActiveRun&) = delete;
    ActiveRun& operator=(const ActiveRun&) = delete;
    ~ActiveRun();
  };

  /// Marks a core as taken by work in the background. Others' loops leave it alone.
  class BusyCore {
   public:
    BusyCore();
    BusyCore(const BusyCore&) = delete;
    BusyCore& operator=(const BusyCore&) = delete;
    ~BusyCore();
  };

  int threads() const { return static_cast<int>(shares_.size()); }

  /// Calls `body(task, thread)` for each task below `tasks`. No two calls of one loop overlap with
  /// the same `thread`, which is below threads(). `body` may throw only if there is a single task.
  template <typename Body>
  void run(std::int64_t tasks, const Body& body) {
    const auto call = [](const void* context, std::int64_t task, int thread) {
      (*static_cast<const Body*>(context))(task, thread);
    };
    run_loop(tasks, {call, &body});
  }

 private:
  static constexpr std::size_t kCacheLine = 64;

  struct Loop {
    void (*call)(const void* context, std::int64_t task, int thread) = nullptr;
    const void* context = nullptr;
  };

  /// The tasks that one thread takes first, so that from loop to loop it meets the same data.
  struct alignas(kCacheLine) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void run_loop(std::int64_t tasks, Loop loop);
  int fair_share() const;
  void admit(int count);
  void take_tasks(int thread) noexcept;
  void serve(int thread);
  void await_change(std::uint32_t state) const;

  /// The loop's number, whether workers may join it, and how many are in it.
  alignas(kCacheLine) std::atomic<std::uint32_t> state_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> admitted_;  ///< Threads from this number on sleep until it changes.
  Loop loop_;
  std::vector<Share> shares_;

  alignas(kCacheLine) std::atomic_flag is_taken_;
  bool spins_;
  int cores_;
  std::int64_t process_;
  std::unique_ptr<std::vector<std::jthread>> workers_;
};

}  // namespace treadle
