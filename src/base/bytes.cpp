#include "base/bytes.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <string>
#include <system_error>

#include "base/error.h"
#include "base/memory.h"

namespace treadle {
namespace {

struct FileCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

[[noreturn]] void fail_to_read(const std::filesystem::path& path, int error) {
  fail(ErrorCode::file, "cannot read '{}': {}", path.string(),
       std::generic_category().message(error));
}

std::string read_stream(std::FILE* file, const std::filesystem::path& path) {
  std::string contents;
  std::array<char, 1U << 16U> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file)) {
    contents.append(block.data(), count);
  }
  if (std::ferror(file) != 0) fail_to_read(path, errno);
  return contents;
}

}  // namespace

Bytes Bytes::of_file(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rbe"));
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_to_read(path, errno);
  if (S_ISCHR(status.st_mode)) fail_to_read(path, ENODEV);  // It might never end.
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    return copy_of(read_stream(file.get(), path));
  }

  const auto size = static_cast<std::size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) fail_to_read(path, errno);
  Bytes bytes;
  bytes.owner_ = std::shared_ptr<void>(address, [size](void* mapping) { munmap(mapping, size); });
  bytes.view_ = {static_cast<const char*>(address), size};
  bytes.is_mapped_ = true;
  return bytes;
}

Bytes Bytes::copy_of(std::string_view bytes) {
  const auto memory = allocate_bytes(bytes.size());
  copy_bytes(memory.get(), bytes.data(), bytes.size());
  Bytes copy;
  copy.owner_ = memory;
  copy.view_ = {reinterpret_cast<const char*>(memory.get()), bytes.size()};
  return copy;
}

Bytes Bytes::part(std::string_view part) const {
  Bytes result = *this;
  result.view_ = part;
  return result;
}

void Bytes::drop_pages() const {
  if (!is_mapped_) return;
  const std::size_t into_page =
      reinterpret_cast<std::uintptr_t>(view_.data()) % static_cast<std::size_t>(getpagesize());
  madvise(const_cast<char*>(view_.data()) - into_page, view_.size() + into_page, MADV_DONTNEED);
}

}  // namespace treadle
