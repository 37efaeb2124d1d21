// The contexts of a Session, which its callers borrow for one run each.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>

#include "api/start/dispatcher.h"

namespace treadle::runtime {

/// It grows to the number of concurrent runs. A model with variables has only one context, since
/// that holds them, and so its callers wait for each other.
class ContextPool {
 public:
  explicit ContextPool(const Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  /// An idle context, for as long as it lives.
  class Lease {
   public:
    explicit Lease(ContextPool& pool) : pool_(pool), exclusive_(pool.exclusive_, std::defer_lock) {
      if (!pool.dispatcher_.model().initial_state.empty()) exclusive_.lock();
      const std::scoped_lock lock(pool.mutex_);
      if (pool.idle_.empty()) pool.idle_.emplace_back(pool.dispatcher_.make_tensors());
      borrowed_.splice(borrowed_.end(), pool.idle_, pool.idle_.begin());
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    /// Drops the references to the caller's tensors and callbacks, and returns the context.
    ~Lease() {
      context().needs_final_plan = false;
      RunContext& used = context().run;
      std::ranges::for_each(used.tensors.inputs(), Memory::release);
      used.tensors.release_outputs();
      used.profile = nullptr;
      used.watch = nullptr;
      used.observer = nullptr;
      const std::scoped_lock lock(pool_.mutex_);
      pool_.idle_.splice(pool_.idle_.begin(), borrowed_);
    }

    DispatchContext& context() { return borrowed_.front(); }

   private:
    ContextPool& pool_;
    std::unique_lock<std::mutex> exclusive_;
    std::list<DispatchContext> borrowed_;  ///< A list of one, so that moving it allocates nothing.
  };

 private:
  const Dispatcher& dispatcher_;
  std::mutex exclusive_;
  std::mutex mutex_;
  std::list<DispatchContext> idle_;
};

}  // namespace treadle::runtime
