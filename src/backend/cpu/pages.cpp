#include "backend/cpu/pages.h"

#include <sys/mman.h>

#include <cstring>

#include "base/error.h"
#include "base/memory.h"
#include "base/supervisor.h"

namespace treadle::cpu {

// Kernels sweep through these blocks, and with small pages would miss the TLB every few rows.
std::shared_ptr<std::byte> allocate_pages(std::size_t size) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  if (size < kHugePage) {
    std::shared_ptr<std::byte> bytes = allocate_bytes(size);
    std::memset(bytes.get(), 0, size);
    return bytes;
  }
  check_memory(size, "one block of memory");
  const std::size_t mapped = size + kHugePage;  // The slack is never touched, so it costs nothing.
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
  void* start = mapping;
  std::size_t space = mapped;
  std::align(kHugePage, size, start, space);
#ifdef MADV_HUGEPAGE
  madvise(start, size, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [=](std::byte*) { munmap(mapping, mapped); }};
}

}  // namespace treadle::cpu
