// Ending a command with a sentence for the user.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace treadle::cli {

/// What to say of a std::bad_alloc.
inline constexpr const char* kOutOfMemory = "there is not enough memory";

/// The command line is wrong in itself, whatever the files that it names may hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends the command for any other cause.
template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace treadle::cli
