#include "core/memory/bytes.h"

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

#include "core/memory/host_memory.h"
#include "platform/files/input_file.h"
#include "platform/pages.h"

namespace treadle {

/// One allocation, with a count of references for each of its blocks.
class Bytes::Storage {
 public:
  explicit Storage(size_t size)
      : memory_(allocate_pages(size)), counts_(size < kHugePageSize ? 0 : size / kBlockSize) {}

  char* data() const { return reinterpret_cast<char*>(memory_.get()); }

  void retain(std::string_view part) {
    const std::scoped_lock lock(mutex_);
    for (size_t& count : counts_of(part)) ++count;
  }

  void release(std::string_view part) {
    const std::scoped_lock lock(mutex_);
    const std::span<size_t> counts = counts_of(part);
    for (size_t& count : counts) --count;
    for (auto first = std::ranges::find(counts, 0); first != counts.end();) {
      const auto end = std::find_if(first, counts.end(), [](size_t count) { return count > 0; });
      const auto block = static_cast<size_t>(&*first - counts_.data());
      release_pages({memory_.get() + block * kBlockSize, (end - first) * kBlockSize});
      first = std::find(end, counts.end(), 0);
    }
  }

 private:
  /// A multiple of the page size on every system.
  static constexpr size_t kBlockSize = size_t{64} << 10U;

  /// A last block that is not whole has no count, nor has a small file: those are never released.
  std::span<size_t> counts_of(std::string_view part) {
    const auto offset = static_cast<size_t>(part.data() - data());
    const size_t first = std::min(offset / kBlockSize, counts_.size());
    const size_t end = std::min((offset + part.size() - 1) / kBlockSize + 1, counts_.size());
    return std::span(counts_).subspan(first, end - first);
  }

  std::shared_ptr<std::byte> memory_;
  std::mutex mutex_;
  std::vector<size_t> counts_;
};

/// Keeps a part of a Storage in memory while it lives.
class Bytes::Reference {
 public:
  Reference(std::shared_ptr<Storage> storage, std::string_view part)
      : storage_(std::move(storage)), part_(part) {
    storage_->retain(part_);
  }
  Reference(const Reference&) = delete;
  Reference& operator=(const Reference&) = delete;
  ~Reference() { storage_->release(part_); }

  const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<Storage> storage_;
  std::string_view part_;
};

Bytes::Bytes(std::shared_ptr<Storage> storage, std::string_view view)
    : view_(view), reference_(std::make_shared<const Reference>(std::move(storage), view)) {}

Bytes Bytes::of_file(const std::filesystem::path& path) {
  const InputFile file(path);
  const size_t size = file.size();
  if (size == 0) return copy_of(file.read_stream());
  const auto storage = std::make_shared<Storage>(size);
  file.read_whole({storage->data(), size});
  return {storage, {storage->data(), size}};
}

Bytes Bytes::copy_of(std::string_view bytes) {
  if (bytes.empty()) return {};
  const auto storage = std::make_shared<Storage>(bytes.size());
  copy_bytes(storage->data(), bytes.data(), bytes.size());
  return {storage, {storage->data(), bytes.size()}};
}

Bytes Bytes::part(std::string_view part) const {
  return part.empty() ? Bytes() : Bytes(reference_->storage(), part);
}

}  // namespace treadle
