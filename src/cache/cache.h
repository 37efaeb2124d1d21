// Keeping what is slow to make, such as compiled kernels, from one process to the next.
//
// A cache never fails. What is missing, damaged or of another version is simply not found, and what
// cannot be written is not kept.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/hash.h"

namespace treadle {

/// A store of bytes by key. This base class stores nothing, and serves when caching is off. Every
/// Cache is safe to use from many threads and processes.
class Cache {
 public:
  /// Beyond this size, the entries that were used longest ago are dropped.
  static constexpr std::size_t kMaxBytes = std::size_t{512} << 20U;

  Cache() = default;
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  virtual ~Cache() = default;

  virtual bool keeps_anything() const { return false; }
  virtual std::optional<std::string> find(Hash /*key*/) { return std::nullopt; }
  virtual void store(Hash /*key*/, std::string_view /*contents*/) {}
  /// Ends a series of stores: writes what is pending, and enforces the size.
  virtual void flush() {}

  /// Loads or stores a trivially copyable struct, such as a result of tuning.
  template <typename Plain>
  std::optional<Plain> find_value(Hash key) {
    const std::optional<std::string> bytes = find(key);
    if (!bytes || bytes->size() != sizeof(Plain)) return std::nullopt;
    Plain value;
    bytes->copy(reinterpret_cast<char*>(&value), sizeof(value));
    return value;
  }
  template <typename Plain>
  void store_value(Hash key, const Plain& value) {
    store(key, {reinterpret_cast<const char*>(&value), sizeof(value)});
  }
};

using CachePointer = std::shared_ptr<Cache>;

/// $XDG_CACHE_HOME/treadle, or ~/.cache/treadle; empty if the environment names neither.
std::filesystem::path default_cache_folder();

/// One file for each entry. Here and in `file_cache`, a relative path is resolved at once.
CachePointer folder_cache(const std::filesystem::path& folder,
                          std::size_t max_bytes = Cache::kMaxBytes);

/// Whether a cache may be written to `path` without loss: what is there, if anything, is a device,
/// an empty file or a cache of any version.
bool may_hold_cache(const std::filesystem::path& path);
bool may_hold_cache(int descriptor);

/// All entries in one file. The descriptor stays the caller's.
CachePointer file_cache(const std::filesystem::path& path, bool may_write,
                        std::size_t max_bytes = Cache::kMaxBytes);
CachePointer descriptor_cache(int descriptor, bool may_write);

}  // namespace treadle
