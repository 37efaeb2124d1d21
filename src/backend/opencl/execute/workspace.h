// What one run at a time uses on the device: a queue, the arena, and kernels bound to that arena.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "backend/backend.h"
#include "backend/opencl/driver/commands.h"
#include "backend/opencl/driver/memory.h"
#include "backend/opencl/execute/bound_chain.h"
#include "backend/opencl/execute/recordings.h"
#include "core/symbolic/evaluator.h"

namespace treadle::opencl {

/// One Program's kernels, with their arguments set.
struct Bindings {
  std::vector<BoundKernel> kernels;
  std::vector<BoundChain> chains;
  Recordings recordings;
  SizeValues values;  ///< From which their offsets and sizes come. Empty while that is not certain.
  /// For each Port, what its kernels were given instead of its place in the arena, if anything.
  std::vector<std::optional<Address>> substitutes;
};

class Workspace final : public backend::Workspace {
 public:
  explicit Workspace(std::shared_ptr<const Context> context);

  /// Makes sure of that much memory in each arena, with a clear Status at the start of the first.
  /// If one has to grow, all kernels must be bound anew.
  void reserve_arenas(std::span<const size_t> sizes);
  std::byte* reserve_staging(size_t bytes);

  /// Those of the Program that holds `owner`; empty until it has bound them.
  Bindings& bindings_of(const std::shared_ptr<const void>& owner);

  cl_command_queue queue(bool with_profiling);
  cl_mem arena(size_t index = 0) const { return arenas_[index].get(); }
  std::span<const Buffer> arenas() const { return arenas_; }

  /// What the Status's checksum must be once all launches so far are complete.
  std::uint32_t& expected_checksum() { return expected_checksum_; }

 private:
  std::shared_ptr<const Context> context_;
  Queue queue_;
  Queue profiling_queue_{nullptr, nullptr};
  std::vector<Buffer> arenas_;
  std::vector<size_t> arena_bytes_;
  std::uint32_t expected_checksum_ = 0;
  std::unique_ptr<PinnedMemory> staging_;
  std::map<std::weak_ptr<const void>, Bindings, std::owner_less<>> bindings_;
};

}  // namespace treadle::opencl
