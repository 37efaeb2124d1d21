#include "platform/files/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "printable.h"
#include "treadle/error.h"

namespace treadle {

InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_.descriptor() < 0) fail_with(errno);
  version_ = present_version();
}

void InputFile::read_whole(std::span<char> contents) const {
  while (const size_t count = contents.empty() ? 0 : read_some(contents)) {
    contents = contents.subspan(count);
  }
  if (!contents.empty() || present_version() != version_) {
    fail_because("it changed while it was being read");
  }
}

std::string InputFile::read_stream() const {
  std::string contents;
  std::array<char, 1U << 16U> block{};
  while (const size_t count = read_some(block)) contents.append(block.data(), count);
  return contents;
}

InputFile::Version InputFile::present_version() const {
  struct stat status {};
  if (fstat(file_.descriptor(), &status) != 0) fail_with(errno);
  if (S_ISCHR(status.st_mode)) fail_with(ENODEV);  // It might never end.
  if (!S_ISREG(status.st_mode)) return {};
  return {static_cast<size_t>(status.st_size), status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

size_t InputFile::read_some(std::span<char> buffer) const {
  while (true) {
    const ssize_t count = read(file_.descriptor(), buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (errno != EINTR) fail_with(errno);
  }
}

void InputFile::fail_with(int error_number) const {
  fail_because(std::generic_category().message(error_number));
}

void InputFile::fail_because(const std::string& reason) const {
  throw Error(ErrorCode::file, "cannot read '" + printable(path_.string()) + "': " + reason);
}

}  // namespace treadle
