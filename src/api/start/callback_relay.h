// Keeps the user's callbacks on the user's own threads.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "treadle/options.h"

namespace treadle::runtime {

/// Its callbacks call the user's at once, except on a background thread. There they leave a note,
/// which one of the user's threads passes on later.
class CallbackRelay : public std::enable_shared_from_this<CallbackRelay> {
 public:
  explicit CallbackRelay(Options options) : options_(std::move(options)) {}

  /// The user's options, with this relay's callbacks. They keep it alive.
  Options relayed_options();

  /// Passes on the warnings that have been left. It is cheap if there are none.
  void deliver_warnings();

  /// Destroys the user's callbacks, so that a background thread never does. None is called again.
  void disconnect() { options_ = {}; }

  /// Passes on the progress of a background task, to a thread that waits for it.
  class ProgressFollower {
   public:
    explicit ProgressFollower(CallbackRelay& relay) : relay_(relay) {}
    ProgressFollower(const ProgressFollower&) = delete;
    ProgressFollower& operator=(const ProgressFollower&) = delete;
    ~ProgressFollower() { end_task(); }

    void update();

   private:
    void end_task();

    CallbackRelay& relay_;
    std::string task_;  ///< Empty unless the user has been told of its start.
    double fraction_ = 0;
  };

 private:
  struct Progress {
    std::string task;
    double fraction = 1;
  };

  void warn(const std::string& message);
  void report(std::string_view task, double fraction);
  std::optional<std::string> take_warning();
  Progress progress();

  Options options_;  ///< No background thread reads them.
  std::atomic<bool> has_warnings_ = false;
  std::mutex mutex_;
  std::deque<std::string> warnings_;
  Progress progress_;
};

}  // namespace treadle::runtime
