#include "backend/opencl/execute/workspace.h"

#include <algorithm>
#include <utility>

#include "backend/opencl/execute/status.h"

namespace treadle::opencl {
namespace {

constexpr Status kAllWell;

/// What has grown once is likely to grow again, a little with each token of a decoder.
size_t with_room(size_t needed, size_t old) { return std::max(needed, old + old / 4); }

}  // namespace

Workspace::Workspace(std::shared_ptr<const Context> context)
    : context_(std::move(context)), queue_(context_->make_queue()) {}

// Arenas and staging free their old memory before they allocate, so that the two never add up.

void Workspace::reserve_arenas(std::span<const size_t> sizes) {
  arena_bytes_.resize(std::max(arena_bytes_.size(), sizes.size()));
  arenas_.resize(arena_bytes_.size());
  for (size_t index = 0; index < sizes.size(); ++index) {
    if (sizes[index] <= arena_bytes_[index]) continue;
    const size_t roomy = with_room(sizes[index], std::exchange(arena_bytes_[index], 0));
    const size_t bytes = roomy <= context_->max_buffer_bytes() ? roomy : sizes[index];
    bindings_.clear();
    arenas_[index].reset();
    arenas_[index] = context_->allocate(bytes);
    if (index == 0) {
      context_->write({arena()}, &kAllWell, sizeof(kAllWell));
      expected_checksum_ = 0;
    }
    arena_bytes_[index] = bytes;
  }
}

std::byte* Workspace::reserve_staging(size_t bytes) {
  const size_t old = staging_ ? staging_->size() : 0;
  if (bytes > old) {
    staging_.reset();
    staging_ = std::make_unique<PinnedMemory>(context_, with_room(bytes, old));
  }
  return staging_ ? staging_->data() : nullptr;
}

Bindings& Workspace::bindings_of(const std::shared_ptr<const void>& owner) {
  if (const auto known = bindings_.find(owner); known != bindings_.end()) return known->second;
  std::erase_if(bindings_, [](const auto& entry) { return entry.first.expired(); });
  return bindings_[owner];
}

cl_command_queue Workspace::queue(bool with_profiling) {
  if (!with_profiling) return queue_.get();
  if (!profiling_queue_) profiling_queue_ = context_->make_queue(CL_QUEUE_PROFILING_ENABLE);
  return profiling_queue_.get();
}

}  // namespace treadle::opencl
