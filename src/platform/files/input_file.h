// Reading a file that the user has named. Each failure is an Error that says why.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "platform/files/file.h"

namespace treadle {

class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// 0 for a stream, such as a pipe.
  std::size_t size() const { return version_.size; }

  /// Fills `contents`, which has size() bytes. Throws if the file has been written to since it was
  /// opened, as they might then be a mixture of two versions.
  void read_whole(std::span<char> contents) const;

  /// Everything up to the end of a stream.
  std::string read_stream() const;

 private:
  struct Version {
    std::size_t size = 0;
    std::int64_t modified_seconds = 0;
    std::int64_t modified_nanoseconds = 0;

    friend bool operator==(const Version&, const Version&) = default;
  };

  Version present_version() const;
  std::size_t read_some(std::span<char> buffer) const;
  [[noreturn]] void fail_with(int error_number) const;
  [[noreturn]] void fail_because(const std::string& reason) const;

  std::filesystem::path path_;
  File file_;
  Version version_;
};

}  // namespace treadle
