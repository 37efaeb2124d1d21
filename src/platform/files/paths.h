// Looking at and changing folders. Nothing here throws for the system's failures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <system_error>
#include <vector>

namespace treadle {

enum class FileKind : std::uint8_t { missing, regular, folder, special };

/// Links are followed. Devices, pipes and sockets are `special`.
FileKind kind_of_file(const std::filesystem::path& path);

/// A path that names the same place after the working folder has changed. It is returned as it is
/// if it is empty, or if there is no working folder.
std::filesystem::path absolute_path(const std::filesystem::path& path);

/// The absolute path without links, of a file that exists. Otherwise `error` says why not.
std::filesystem::path real_path(const std::filesystem::path& path, std::error_code& error);

/// The same for a file that is yet to be written. Empty if it cannot be found out.
std::filesystem::path real_path_to_write(const std::filesystem::path& path);

/// Makes the folder and its parents. Returns whether it is new.
bool create_folder(const std::filesystem::path& folder);

/// The same, and a new folder is open to this user alone.
void create_private_folder(const std::filesystem::path& folder);

struct FolderEntry {
  std::filesystem::path path;
  std::filesystem::file_time_type modified;
  std::size_t bytes;
};

/// The regular files that lie directly in the folder.
std::vector<FolderEntry> list_files(const std::filesystem::path& folder);

void remove_file(const std::filesystem::path& path);

}  // namespace treadle
