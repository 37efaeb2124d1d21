// The cache that keeps each entry in a file of its own.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "cache/cache.h"
#include "cache/cache_record.h"
#include "platform/files/file.h"
#include "platform/files/paths.h"
#include "platform/process.h"

namespace treadle {
namespace {

namespace fs = std::filesystem;

/// The folder may hold other things too. Only files with this in their name are ever removed.
constexpr std::string_view kExtension = ".treadle-cache";

class FolderCache final : public Cache {
 public:
  FolderCache(fs::path folder, size_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  bool keeps_anything() const override { return true; }

  std::optional<std::string> find(Hash key) override {
    const File file = File::open(path_of(key));
    if (!file.is_private()) return std::nullopt;  // Entries hold code.
    std::vector<CacheRecord> records = decode_records(file.read(max_bytes_));
    if (records.empty() || records[0].key != key) return std::nullopt;
    file.touch();  // The oldest entries are dropped first.
    return std::move(records[0].contents);
  }

  void store(Hash key, std::string_view contents) override {
    create_private_folder(folder_);
    if (replace_file(path_of(key), encode_record(key, contents))) has_grown_ = true;
  }

  void flush() override {
    if (!has_grown_.exchange(false)) return;
    constexpr size_t kDiskBlock = 4096;
    std::vector<FolderEntry> entries = list_files(folder_);
    std::ranges::sort(entries, std::greater{}, &FolderEntry::modified);
    size_t total = 0;
    for (const FolderEntry& entry : entries) {
      // This also finds the temporary files that a killed process has left.
      if (entry.path.filename().string().find(kExtension) == std::string::npos) continue;
      total += std::max(entry.bytes, kDiskBlock);
      if (total > max_bytes_) remove_file(entry.path);
    }
  }

 private:
  fs::path path_of(Hash key) const {
    return folder_ / fmt::format("{:016x}{:016x}{}", key.high, key.low, kExtension);
  }

  fs::path folder_;
  size_t max_bytes_;
  std::atomic<bool> has_grown_ = false;
};

}  // namespace

fs::path default_cache_folder() {
  const fs::path base = environment_variable("XDG_CACHE_HOME");
  if (base.is_absolute()) return base / "treadle";
  const fs::path home = environment_variable("HOME");
  return home.is_absolute() ? home / ".cache" / "treadle" : fs::path();
}

CachePointer folder_cache(const fs::path& folder, size_t max_bytes) {
  return std::make_shared<FolderCache>(absolute_path(folder), max_bytes);
}

}  // namespace treadle
