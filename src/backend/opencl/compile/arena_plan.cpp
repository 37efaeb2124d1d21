#include "backend/opencl/compile/arena_plan.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

namespace treadle::opencl {

ArenaPlan::ArenaPlan(const Listing& listing, const Traits& traits)
    : lifetimes_(listing.fused_ops.size()) {
  size_t launch = 0;
  for (const Listing::Endpoint& input : listing.inputs) use(input.location, 0, launch);
  for (size_t fused_op = 0; fused_op < listing.fused_ops.size(); ++fused_op) {
    for (const Kernel& kernel : listing.fused_ops[fused_op]) {
      kernel.for_each_location(
          [&](const Location& location, bool) { use(location, fused_op, launch); });
      ++launch;
    }
  }
  for (const Listing::Endpoint& output : listing.outputs) use(output.location, 0, launch);

  places_.resize(lifetimes_.size());
  std::vector<size_t> slots(lifetimes_.size());
  std::iota(slots.begin(), slots.end(), 0);
  std::erase_if(slots, [&](size_t slot) { return images_.contains(slot); });
  const int64_t max_bytes = traits.max_buffer_bytes;
  if (traits.shares_host_memory || !pack_behind_outputs(listing, slots, max_bytes)) {
    pack(std::move(slots), max_bytes);
  }
  place_images();
}

ArenaPlan::Place ArenaPlan::place_of(const Location& location, size_t fused_op) const {
  if (location.kind == Location::Kind::value) return places_[slots_.at(location.value)];
  return location.kind == Location::Kind::scratch ? places_[fused_op] : Place();
}

void ArenaPlan::use(const Location& location, size_t fused_op, size_t launch) {
  if (location.kind != Location::Kind::value && location.kind != Location::Kind::scratch) return;
  const size_t slot = location.kind == Location::Kind::scratch
                          ? fused_op
                          : slots_.try_emplace(location.value, lifetimes_.size()).first->second;
  if (slot == lifetimes_.size()) lifetimes_.emplace_back();
  if (location.is_image) images_.insert(slot);
  backend::Lifetime& lifetime = lifetimes_[slot];
  lifetime = {symbolic_max(lifetime.bytes, location.extent),
              lifetime.bytes.hint() == 0 ? launch : lifetime.first, launch};
}

bool ArenaPlan::pack_behind_outputs(const Listing& listing, std::vector<size_t> slots,
                                    int64_t max_bytes) {
  constexpr int64_t kMaxSmallBytes = 1 << 20;
  std::set<size_t> front;
  Size end = front_bytes_;
  for (const Listing::Endpoint& output : listing.outputs) {
    const size_t slot = slots_.at(output.location.value);
    const Size bytes = lifetimes_[slot].bytes;
    if (bytes.hint() > kMaxSmallBytes || images_.contains(slot) || !front.insert(slot).second)
      continue;
    places_[slot] = {0, std::exchange(end, end + round_up(bytes, kTensorAlignment))};
  }
  std::erase_if(slots, [&](size_t slot) { return front.contains(slot); });
  if (!add_arena(slots, end, max_bytes)) return false;
  front_ = std::move(front);
  front_bytes_ = end;
  return true;
}

bool ArenaPlan::add_arena(const std::vector<size_t>& slots, Size start, int64_t max_bytes) {
  std::vector<backend::Lifetime> lifetimes;
  for (const size_t slot : slots) lifetimes.push_back(lifetimes_[slot]);
  const backend::Arena arena = backend::plan_arena(lifetimes, kTensorAlignment);
  if (start + arena.size > max_bytes) return false;
  for (size_t index = 0; index < slots.size(); ++index) {
    places_[slots[index]] = {sizes_.size(), start + arena.offsets[index]};
  }
  sizes_.push_back(start + arena.size);
  return true;
}

/// If they do not fit one arena, they are dealt out in order of size to two halves.
void ArenaPlan::pack(std::vector<size_t> slots, int64_t max_bytes) {
  if (add_arena(slots, kTensorAlignment, slots.size() == 1 ? INT64_MAX : max_bytes)) return;
  std::ranges::stable_sort(slots, std::greater{},
                           [&](size_t slot) { return lifetimes_[slot].bytes.hint(); });
  std::array<std::vector<size_t>, 2> halves;
  for (size_t index = 0; index < slots.size(); ++index)
    halves.at(index % 2).push_back(slots[index]);
  for (std::vector<size_t>& half : halves) pack(std::move(half), max_bytes);
}

/// Slots are numbered in the order of their first use. Each takes the free arena nearest in size.
void ArenaPlan::place_images() {
  std::map<size_t, size_t> last_uses;  // By arena.
  for (const size_t slot : images_) {
    const backend::Lifetime& lifetime = lifetimes_[slot];
    const auto misfit = [&](size_t arena) {
      return std::abs(sizes_[arena].hint() - lifetime.bytes.hint());
    };
    std::optional<size_t> best;
    for (const auto& [arena, last_use] : last_uses) {
      if (last_use < lifetime.first && (!best || misfit(arena) < misfit(*best))) best = arena;
    }
    const size_t arena = best.value_or(sizes_.size());
    if (!best) sizes_.emplace_back(0);
    sizes_[arena] = symbolic_max(sizes_[arena], lifetime.bytes);
    last_uses[arena] = lifetime.last;
    places_[slot] = {arena};
  }
}

}  // namespace treadle::opencl
