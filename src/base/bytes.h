// Read-only bytes from a mapped file or from memory, kept alive by whoever holds a part of them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace treadle {

class Bytes {
 public:
  Bytes() = default;

  /// Maps a file. What cannot be mapped, such as a pipe, is read.
  static Bytes of_file(const std::filesystem::path& path);
  static Bytes copy_of(std::string_view bytes);

  std::string_view view() const { return view_; }

  /// `part` must lie inside view().
  Bytes part(std::string_view part) const;

  /// Lets the system reclaim a mapped file's pages. They are read again if they are needed.
  void drop_pages() const;

 private:
  std::string_view view_;
  std::shared_ptr<const void> owner_;
  bool is_mapped_ = false;
};

}  // namespace treadle
