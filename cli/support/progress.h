// A bar that shows long work, if standard error is a terminal.
#pragma once

#include <string>

#include "support/stopwatch.h"

namespace treadle::cli {

class Progress {
 public:
  explicit Progress(std::string label);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// `fraction` runs from 0 to 1. Short work shows nothing, so this is cheap to call often.
  void show(double fraction);

  /// Frees the line for other text, until the next `show`.
  void clear();

 private:
  std::string label_;
  bool is_on_terminal_;
  Stopwatch elapsed_;
  double next_drawing_ms_;
  bool is_drawn_ = false;
};

}  // namespace treadle::cli
