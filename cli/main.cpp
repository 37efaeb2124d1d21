// The tool's entry point, which turns each kind of failure into a message and an exit status.
#include <cstdio>
#include <exception>
#include <new>
#include <span>

#include "command_line.h"
#include "printable.h"
#include "support/failure.h"

namespace {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kUsage = 2;

int report(const char* message, int status) {
  std::fprintf(stderr, "treadle: %s\n", treadle::printable(message).c_str());
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    treadle::cli::execute_command_line(std::span(argv, argc));
    if (std::fflush(stdout) != 0) return report("cannot write to standard output", kFailure);
    return kSuccess;
  } catch (const treadle::cli::UsageError& error) {
    return report(error.what(), kUsage);
  } catch (const treadle::cli::LaunchError& error) {
    return report(error.what(), error.exit_status());
  } catch (const std::bad_alloc&) {
    return report(treadle::cli::kOutOfMemory, kFailure);
  } catch (const std::exception& error) {
    return report(error.what(), kFailure);
  }
}
