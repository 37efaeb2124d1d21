// The caches that keep all entries in one file, the most recently used first.
#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "cache/cache.h"
#include "cache/cache_record.h"
#include "platform/files/file.h"
#include "platform/files/paths.h"

namespace treadle {
namespace {

namespace fs = std::filesystem;

class OneFileCache : public Cache {
 public:
  bool keeps_anything() const final { return may_write_; }

  std::optional<std::string> find(Hash key) final {
    const std::scoped_lock lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return std::nullopt;
    entry->second.recency = ++uses_;
    return entry->second.contents;
  }

  void store(Hash key, std::string_view contents) final {
    const std::scoped_lock lock(mutex_);
    entries_[key] = {std::string(contents), ++uses_};
    unwritten_.insert(key);
  }

  void flush() final {
    const std::scoped_lock lock(mutex_);
    if (may_write_ && !unwritten_.empty()) merge_and_write();
    unwritten_.clear();
  }

 protected:
  OneFileCache(bool may_write, size_t max_bytes) : may_write_(may_write), max_bytes_(max_bytes) {}

  /// Under a lock, adds what other processes have stored meanwhile, and writes all back.
  virtual void merge_and_write() = 0;

  /// Of a key that the file has twice, the later counts. Gives the bytes that were sound.
  size_t add_missing(const File& file) {
    std::vector<CacheRecord> records = decode_records(file.read(max_bytes_));
    size_t bytes = 0;
    for (size_t index = records.size(); index-- > 0;) {
      bytes += records[index].stored_size();
      const int64_t recency = -1 - static_cast<int64_t>(index);
      entries_.try_emplace(records[index].key, Entry{std::move(records[index].contents), recency});
    }
    return bytes;
  }

  std::string encode_unwritten() const {
    std::string bytes;
    for (const Hash key : unwritten_) bytes += encode_record(key, entries_.at(key).contents);
    return bytes;
  }

  std::string encode() const {
    std::vector<std::pair<int64_t, Hash>> order;
    for (const auto& [key, entry] : entries_) order.emplace_back(entry.recency, key);
    std::ranges::sort(order, std::greater{});
    std::string bytes;
    for (const auto& [recency, key] : order) {
      const std::string record = encode_record(key, entries_.at(key).contents);
      if (bytes.size() + record.size() <= max_bytes_) bytes += record;
    }
    return bytes;
  }

 private:
  struct Entry {
    std::string contents;
    int64_t recency;
  };

  bool may_write_;
  size_t max_bytes_;
  std::mutex mutex_;
  std::map<Hash, Entry> entries_;
  int64_t uses_ = 0;
  std::set<Hash> unwritten_;
};

class NamedFileCache final : public OneFileCache {
 public:
  NamedFileCache(fs::path path, bool may_write, size_t max_bytes)
      : OneFileCache(may_write, max_bytes), path_(std::move(path)) {
    add_missing(File::open(path_));
  }

 private:
  void merge_and_write() override {
    const fs::path target = real_path_to_write(path_);
    // A name such as /dev/null must stay what it is.
    if (target.empty() || kind_of_file(target) == FileKind::special) return;
    create_folder(target.parent_path());
    // The file itself is about to be replaced, so it is the folder that is locked.
    const File folder = File::open(target.parent_path());
    const FileLock lock(folder);
    if (!may_hold_cache(target)) return;
    add_missing(File::open(target));
    replace_file(target, encode());
  }

  fs::path path_;
};

/// A descriptor cannot be replaced in one step, so it is appended to until it is full. What a cut
/// write leaves fails its checksum, and costs none of the entries before it.
class DescriptorCache final : public OneFileCache {
 public:
  DescriptorCache(int descriptor, bool may_write)
      : OneFileCache(may_write, kMaxBytes), file_(File::duplicate(descriptor)) {
    const FileLock lock(file_);
    add_missing(file_);
  }

 private:
  void merge_and_write() override {
    const FileLock lock(file_);
    const size_t end = add_missing(file_);
    const std::string news = encode_unwritten();
    if (end + news.size() <= kMaxBytes) {
      file_.write_from(end, news);
    } else {
      file_.write_from(0, encode());
    }
  }

  File file_;
};

bool is_empty_or_cache(const File& file) {
  if (file.descriptor() < 0) return false;
  if (file.size() == 0) return true;
  // Every version's records begin with this word and a digit. The file may be cut short anywhere.
  constexpr std::string_view kWord = "treadle";
  const std::string start = file.read_start(kWord.size() + 1);
  if (start.size() <= kWord.size()) return !start.empty() && kWord.starts_with(start);
  return start.starts_with(kWord) && std::isdigit(static_cast<unsigned char>(start.back())) != 0;
}

}  // namespace

bool may_hold_cache(const fs::path& path) {
  const FileKind kind = kind_of_file(path);
  if (kind == FileKind::missing || kind == FileKind::special) return true;
  return kind != FileKind::folder && is_empty_or_cache(File::open(path));
}

bool may_hold_cache(int descriptor) { return is_empty_or_cache(File::duplicate(descriptor)); }

CachePointer file_cache(const fs::path& path, bool may_write, size_t max_bytes) {
  return std::make_shared<NamedFileCache>(absolute_path(path), may_write, max_bytes);
}

CachePointer descriptor_cache(int descriptor, bool may_write) {
  return std::make_shared<DescriptorCache>(descriptor, may_write);
}

}  // namespace treadle
