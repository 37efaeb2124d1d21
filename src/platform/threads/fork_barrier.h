// Putting off a fork while a background thread is where the child could not do without it.
//
// A child has its parent's locks, but not the threads that would release them. The user can keep
// forks apart from the user's own calls, but knows nothing of a background thread.
#pragma once

#include <cstdint>

namespace treadle {

/// While one lives on a background thread, a fork waits. On other threads it does nothing.
class ForkBarrier {
 public:
  enum class Kind : std::uint8_t {
    firm,  ///< For short work of our own.
    /// For foreign code, which may be slow or may itself wait for the fork. It soon gives way.
    yielding
  };

  explicit ForkBarrier(Kind kind = Kind::firm);
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
  ~ForkBarrier();

 private:
  Kind kind_;
};

}  // namespace treadle
