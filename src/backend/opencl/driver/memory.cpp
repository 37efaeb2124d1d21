#include "backend/opencl/driver/memory.h"

#include "core/memory/host_memory.h"

namespace treadle::opencl {

PinnedMemory::PinnedMemory(std::shared_ptr<const Context> context, size_t bytes)
    : context_(std::move(context)),
      buffer_(context_->allocate(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)),
      size_(bytes),
      data_(context_->pin(buffer_.get(), bytes)) {}

PinnedMemory::~PinnedMemory() { context_->unpin(buffer_.get(), data_); }

Memory allocate_importable(size_t bytes) {
  size_t room = bytes + kImportAlignment;
  const std::shared_ptr<std::byte> block = allocate_bytes(room);
  void* start = block.get();
  return {.host = std::align(kImportAlignment, bytes, start, room), .owner = block};
}

SharedMemory::SharedMemory(std::shared_ptr<const Context> context, size_t bytes)
    : context_(std::move(context)),
      pages_(allocate_importable(round_up(bytes, kImportAlignment))),
      buffer_(context_->share(data(), round_up(bytes, kImportAlignment))) {}

}  // namespace treadle::opencl
