// The caches that keep all entries in one file, the most recently used first.
#include <fcntl.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/cache.h"
#include "base/cache_record.h"
#include "base/file.h"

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
    has_changed_ = true;
  }

  void flush() final {
    const std::scoped_lock lock(mutex_);
    if (may_write_ && std::exchange(has_changed_, false)) merge_and_write();
  }

 protected:
  OneFileCache(bool may_write, size_t most_bytes)
      : may_write_(may_write), most_bytes_(most_bytes) {}

  /// Under a lock, adds what other processes have stored meanwhile, and writes all back.
  virtual void merge_and_write() = 0;

  void add_missing(const File& file) {
    int64_t recency = 0;
    for (CacheRecord& record : decode_records(file.read(most_bytes_))) {
      entries_.try_emplace(record.key, Entry{std::move(record.contents), --recency});
    }
  }

  std::string encode() const {
    std::vector<std::pair<int64_t, Hash>> order;
    for (const auto& [key, entry] : entries_) order.emplace_back(entry.recency, key);
    std::ranges::sort(order, std::greater{});
    std::string bytes;
    for (const auto& [recency, key] : order) {
      const std::string record = encode_record(key, entries_.at(key).contents);
      if (bytes.size() + record.size() <= most_bytes_) bytes += record;
    }
    return bytes;
  }

 private:
  struct Entry {
    std::string contents;
    int64_t recency;
  };

  bool may_write_;
  size_t most_bytes_;
  std::mutex mutex_;
  std::map<Hash, Entry> entries_;
  int64_t uses_ = 0;
  bool has_changed_ = false;
};

class NamedFileCache final : public OneFileCache {
 public:
  NamedFileCache(fs::path path, bool may_write, size_t most_bytes)
      : OneFileCache(may_write, most_bytes), path_(std::move(path)) {
    add_missing(File::open(path_));
  }

 private:
  void merge_and_write() override {
    std::error_code error;
    const fs::path target = fs::weakly_canonical(fs::absolute(path_, error), error);
    // A name such as /dev/null must stay what it is.
    if (error || (fs::exists(target, error) && !fs::is_regular_file(target, error))) return;
    fs::create_directories(target.parent_path(), error);
    // The file itself is about to be replaced, so it is the folder that is locked.
    const File folder = File::open(target.parent_path());
    const FileLock lock(folder);
    add_missing(File::open(target));
    replace_file(target, encode());
  }

  fs::path path_;
};

/// A descriptor cannot be replaced in one step. What a cut write leaves fails its checksum.
class DescriptorCache final : public OneFileCache {
 public:
  DescriptorCache(int descriptor, bool may_write)
      : OneFileCache(may_write, kMostBytes), file_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) {
    const FileLock lock(file_);
    add_missing(file_);
  }

 private:
  void merge_and_write() override {
    const FileLock lock(file_);
    add_missing(file_);
    file_.overwrite(encode());
  }

  File file_;
};

}  // namespace

CachePointer file_cache(fs::path path, bool may_write, size_t most_bytes) {
  return std::make_shared<NamedFileCache>(std::move(path), may_write, most_bytes);
}

CachePointer descriptor_cache(int descriptor, bool may_write) {
  return std::make_shared<DescriptorCache>(descriptor, may_write);
}

}  // namespace treadle
