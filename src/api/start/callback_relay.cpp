#include "api/start/callback_relay.h"

#include <functional>
#include <utility>

#include "backend/settings.h"
#include "platform/threads/background.h"

namespace treadle::runtime {

Options CallbackRelay::relayed_options() {
  Options relayed = options_;
  relayed.on_warning = std::bind_front(&CallbackRelay::warn, shared_from_this());
  if (options_.on_progress) {
    relayed.on_progress = std::bind_front(&CallbackRelay::report, shared_from_this());
  }
  if (options_.should_stop) {
    relayed.should_stop = [self = shared_from_this()] {
      return !is_background_thread() && self->options_.should_stop();
    };
  }
  return relayed;
}

void CallbackRelay::deliver_warnings() {
  while (has_warnings_) {
    if (const auto message = take_warning()) backend::warn(options_, *message);
  }
}

void CallbackRelay::warn(const std::string& message) {
  if (!is_background_thread()) return backend::warn(options_, message);
  const std::scoped_lock lock(mutex_);
  warnings_.push_back(message);
  has_warnings_ = true;
}

void CallbackRelay::report(std::string_view task, double fraction) {
  if (!is_background_thread()) return options_.on_progress(task, fraction);
  const std::scoped_lock lock(mutex_);
  progress_ = {std::string(task), fraction};
}

std::optional<std::string> CallbackRelay::take_warning() {
  const std::scoped_lock lock(mutex_);
  if (warnings_.empty()) return std::nullopt;
  std::string message = std::move(warnings_.front());
  warnings_.pop_front();
  has_warnings_ = !warnings_.empty();
  return message;
}

CallbackRelay::Progress CallbackRelay::progress() {
  const std::scoped_lock lock(mutex_);
  return progress_;
}

void CallbackRelay::ProgressFollower::update() {
  const Progress now = relay_.progress();
  if (now.task != task_ || now.fraction < fraction_ || now.fraction == 1) end_task();
  if (now.fraction == 1) return;
  if (task_.empty()) relay_.options_.on_progress(task_ = now.task, fraction_ = 0);
  if (now.fraction > fraction_) relay_.options_.on_progress(task_, fraction_ = now.fraction);
}

void CallbackRelay::ProgressFollower::end_task() {
  if (!task_.empty()) relay_.options_.on_progress(std::exchange(task_, {}), 1);
}

}  // namespace treadle::runtime
