#include "backend/arena.h"

#include <algorithm>
#include <numeric>

namespace treadle::backend {
namespace {

/// The bytes [first, second).
using Extent = std::pair<size_t, size_t>;

size_t lowest_gap(std::span<Extent> taken, size_t bytes) {
  std::ranges::sort(taken);
  size_t offset = 0;
  for (const auto& [begin, end] : taken) {
    if (offset + bytes <= begin) break;
    offset = std::max(offset, end);
  }
  return offset;
}

}  // namespace

// The largest go first, each as low as it can.
Arena plan_arena(std::span<const Lifetime> lifetimes, size_t alignment) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return lifetimes[i].bytes; });

  Arena arena{std::vector<size_t>(lifetimes.size())};
  std::vector<std::vector<Extent>> taken_at;
  std::vector<std::vector<Extent>> begun_at;
  std::vector<Extent> taken;
  for (const size_t index : order) {
    const auto [bytes, first, last] = lifetimes[index];
    if (bytes == 0) break;
    taken_at.resize(std::max(taken_at.size(), last + 1));
    begun_at.resize(taken_at.size());
    // Each rival is listed once, however many steps it shares with this one.
    taken = taken_at[first];
    for (size_t step = first + 1; step <= last; ++step) {
      taken.insert(taken.end(), begun_at[step].begin(), begun_at[step].end());
    }
    const size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    const size_t offset = lowest_gap(taken, rounded);
    for (size_t step = first; step <= last; ++step) {
      taken_at[step].emplace_back(offset, offset + rounded);
    }
    begun_at[first].emplace_back(offset, offset + rounded);
    arena.offsets[index] = offset;
    arena.size = std::max(arena.size, offset + rounded);
  }
  return arena;
}

}  // namespace treadle::backend
