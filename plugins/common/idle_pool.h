// Objects that hold scratch memory, such as Executions, kept between the runs of any threads.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace treadle::plugins {

template <typename T>
class IdlePool {
 public:
  /// An idle one, or else one that is made from what `source` gives.
  template <typename Source>
  std::unique_ptr<T> take(const Source& source) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::make_unique<T>(source());
    }
    std::unique_ptr<T> object = std::move(idle_.back());
    idle_.pop_back();
    return object;
  }

  void give_back(std::unique_ptr<T> object) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(object));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace treadle::plugins
