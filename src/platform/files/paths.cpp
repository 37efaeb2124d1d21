#include "platform/files/paths.h"

namespace treadle {

namespace fs = std::filesystem;

FileKind kind_of_file(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status)) return FileKind::missing;
  if (fs::is_regular_file(status)) return FileKind::regular;
  return fs::is_directory(status) ? FileKind::folder : FileKind::special;
}

fs::path absolute_path(const fs::path& path) {
  if (path.empty()) return path;
  std::error_code error;
  const fs::path whole = fs::absolute(path, error);
  return error ? path : whole;
}

fs::path real_path(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

fs::path real_path_to_write(const fs::path& path) {
  std::error_code ignored;  // Each of the two then gives an empty path.
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool create_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::create_directories(folder, ignored);
}

void create_private_folder(const fs::path& folder) {
  std::error_code ignored;
  if (create_folder(folder)) fs::permissions(folder, fs::perms::owner_all, ignored);
}

std::vector<FolderEntry> list_files(const fs::path& folder) {
  std::vector<FolderEntry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); file != fs::end(file); file.increment(error)) {
    const size_t bytes = file->file_size(error);
    if (!error) entries.push_back({file->path(), file->last_write_time(error), bytes});
  }
  return entries;
}

void remove_file(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

}  // namespace treadle
