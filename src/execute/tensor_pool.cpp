#include "execute/tensor_pool.h"

#include <algorithm>
#include <bit>

#include "core/memory/host_memory.h"
#include "core/run_control.h"

namespace treadle::runtime {
namespace {

/// State alternates between two blocks, and a caller may hold on to an output for a run more.
constexpr int kOldestAge = 4;

/// The caller may keep a result for long, so its block is at most so many times too large.
constexpr size_t kMaxExcess = 2;

/// One of eight sizes between two powers of two, so that a tensor that grows keeps its block long.
/// The rounding stops at the memory limit, or a tensor that fits would be refused.
size_t block_size(size_t bytes) {
  const size_t grain = std::max(std::bit_floor(bytes) / 8, kAlignment);
  const size_t rounded = round_up(std::max<size_t>(bytes, 1), grain);
  return std::min(rounded, std::max(bytes, memory_limit()));
}

Memory allocate(size_t bytes, const backend::MemorySpace* space) {
  if (space != nullptr) return space->allocate(bytes);
  const std::shared_ptr<std::byte> block = allocate_bytes(bytes);
  return {.host = block.get(), .owner = block};
}

}  // namespace

void TensorPool::take(Tensor& tensor, const ir::TensorType& type,
                      const backend::MemorySpace* space) {
  const size_t bytes = block_size(type.byte_size());
  // The smallest that is free. Where shapes vary, one of just the right size seldom is.
  auto block = blocks_.end();
  for (auto other = blocks_.begin(); other != blocks_.end(); ++other) {
    const size_t too_many = block == blocks_.end() ? kMaxExcess * bytes + 1 : block->bytes;
    if (other->bytes >= bytes && other->bytes < too_many && other->space == space &&
        other->memory.owner.use_count() == 1) {
      block = other;
    }
  }
  if (block == blocks_.end()) block = blocks_.insert(block, {allocate(bytes, space), space, bytes});
  block->age = 0;
  // Raising the count also orders this thread after whichever let the block go.
  block->memory.lend(tensor, type.dtype, type.shape);
}

void TensorPool::age() {
  for (Block& block : blocks_) ++block.age;
  std::erase_if(blocks_, [](const Block& block) { return block.age > kOldestAge; });
}

}  // namespace treadle::runtime
