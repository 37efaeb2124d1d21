#include "support/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace treadle::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";
constexpr std::size_t kWidth = 30;

// Before the first drawing, and between two.
constexpr double kPauseMs = 200;

}  // namespace

Progress::Progress(std::string label)
    : label_(std::move(label)),
      is_on_terminal_(isatty(STDERR_FILENO) != 0),
      next_drawing_ms_(kPauseMs) {}

void Progress::show(double fraction) {
  if (!is_on_terminal_ || fraction <= 0) return;
  const double now_ms = elapsed_.milliseconds();
  if (now_ms < next_drawing_ms_) return;

  const double done = std::min(fraction, 1.0);
  const double seconds_left = now_ms / 1000 * (1 / done - 1);
  const std::string bar(static_cast<std::size_t>(kWidth * done), '#');
  fmt::print(stderr, "{}{} [{:<{}}] {:3.0f}%, {:.0f} s left", kClearLine, label_, bar, kWidth,
             100 * done, seconds_left);
  is_drawn_ = true;
  next_drawing_ms_ = now_ms + kPauseMs;
}

void Progress::clear() {
  if (!is_drawn_) return;
  std::fputs(kClearLine, stderr);
  is_drawn_ = false;
  next_drawing_ms_ = 0;
}

}  // namespace treadle::cli
