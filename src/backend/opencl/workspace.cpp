#include "backend/opencl/workspace.h"

#include "backend/opencl/kernel.h"

namespace treadle::opencl {
namespace {

constexpr Status kAllWell;

}  // namespace

PinnedMemory::PinnedMemory(const Context& context, cl_command_queue queue, size_t bytes)
    : api_(context.api()),
      queue_(queue),
      buffer_(context.allocate(bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR)),
      size_(bytes) {
  cl_int status = CL_SUCCESS;
  data_ = static_cast<std::byte*>(api_.clEnqueueMapBuffer(queue, buffer_.get(), CL_TRUE,
                                                          CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                          nullptr, nullptr, &status));
  check(status, "clEnqueueMapBuffer");
}

PinnedMemory::~PinnedMemory() {
  api_.clEnqueueUnmapMemObject(queue_, buffer_.get(), data_, 0, nullptr, nullptr);
  api_.clFinish(queue_);
}

Workspace::Workspace(std::shared_ptr<const Context> context)
    : context_(std::move(context)),
      queue_(context_->make_queue()),
      status_(context_->upload(&kAllWell, sizeof(kAllWell), CL_MEM_READ_WRITE)) {}

void Workspace::reserve(size_t arena_bytes, size_t pinned_bytes) {
  // The old memory goes first, so that the two are never needed together.
  if (arena_bytes > arena_bytes_) {
    kernels_.clear();
    arena_.reset();
    arena_bytes_ = 0;
    arena_ = context_->allocate(arena_bytes);
    arena_bytes_ = arena_bytes;
  }
  if (pinned_bytes > (pinned_ ? pinned_->size() : 0)) {
    pinned_.reset();
    pinned_ = std::make_unique<PinnedMemory>(*context_, queue_.get(), pinned_bytes);
  }
}

Workspace::BoundKernels& Workspace::kernels_of(const std::shared_ptr<const void>& owner) {
  if (const auto known = kernels_.find(owner); known != kernels_.end()) return known->second;
  std::erase_if(kernels_, [](const auto& entry) { return entry.first.expired(); });
  return kernels_[owner];
}

cl_command_queue Workspace::queue(bool with_profiling) {
  if (!with_profiling) return queue_.get();
  if (!profiling_queue_) profiling_queue_ = context_->make_queue(CL_QUEUE_PROFILING_ENABLE);
  return profiling_queue_.get();
}

}  // namespace treadle::opencl
