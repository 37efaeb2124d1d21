// The one exception type that treadle throws.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "treadle/export.h"

namespace treadle {

/// What kind of thing went wrong. Later releases may append codes.
enum class ErrorCode {
  invalid_argument,  ///< An input tensor or an option is wrong.
  file,              ///< A file cannot be read or written.
  invalid_model,     ///< The model is damaged, or is no model at all.
  unsupported,       ///< The model is valid, but needs something that treadle or a backend lacks.
  device,            ///< A device or its driver failed.
  out_of_memory,     ///< The host or a device has too little memory.
  internal,          ///< A fault in treadle itself.
  timeout,           ///< A loop has run for longer than Options::loop_timeout.
  deadline,          ///< A run has taken longer than Options::deadline.
  cancelled,         ///< Execution::cancel or Options::should_stop has ended the run.
};

/// The code's own name, such as "deadline".
TREADLE_API std::string_view name_of(ErrorCode code);

/// A failure, with a sentence that names its cause. The wording may change between releases.
class TREADLE_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace treadle
