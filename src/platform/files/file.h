// An open file, for the cache. Failures show in the results, and nothing here throws for them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace treadle {

class File {
 public:
  /// Takes over a descriptor. With a negative one, all that follows fails.
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Opens a regular file or a folder for reading.
  static File open(const std::filesystem::path& path);

  /// Another descriptor for the same open file. The given one stays the caller's.
  static File duplicate(int descriptor);

  int descriptor() const { return descriptor_; }

  /// Whether none but this user and root can have written it.
  bool is_private() const;

  /// In bytes; 0 for what is not a regular file.
  std::size_t size() const;

  /// All of it, or nothing if it has more than `max_bytes`.
  std::string read(std::size_t max_bytes) const;

  /// Up to `size` bytes from its start.
  std::string read_start(std::size_t size) const;

  /// Sets its time of modification to now.
  void touch() const;

  /// Makes `contents` all that it holds from `offset` on.
  bool write_from(std::size_t offset, std::string_view contents) const;

 private:
  int descriptor_;
};

/// An exclusive advisory lock on a file, for as long as it lives.
class FileLock {
 public:
  explicit FileLock(const File& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  const File& file_;
};

/// Replaces `path` atomically, with a file that only this user may read.
bool replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace treadle
