// Ending a command with an error message.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>
#include <utility>

namespace treadle::cli {

/// The message for a std::bad_alloc.
inline constexpr const char* kOutOfMemory = "there is not enough memory";

/// A mistake in the command line itself, not in the files that it names. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Another program could not be started.
class LaunchError : public std::system_error {
 public:
  using std::system_error::system_error;

  /// As a shell's: 127 if there is no such program, else 126.
  int exit_status() const { return code() == std::errc::no_such_file_or_directory ? 127 : 126; }
};

/// Ends the command for any other cause.
template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace treadle::cli
