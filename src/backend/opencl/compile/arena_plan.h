// The place in an arena of each value that a kernel touches, and of each fused op's scratch memory.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "backend/common/arena.h"
#include "backend/opencl/compile/listing.h"
#include "backend/opencl/driver/memory.h"
#include "backend/opencl/driver/traits.h"

namespace treadle::opencl {

class ArenaPlan {
 public:
  /// It takes as many arenas as keep each within the device's largest buffer. A value that is read
  /// as an image has one to itself while it lives, since no kernel may write to such a buffer.
  ArenaPlan(const Listing& listing, const Traits& traits);

  struct Place {
    size_t arena = 0;
    Size offset = 0;
  };

  const std::vector<Size>& sizes() const { return sizes_; }

  /// The front of the first arena has the Status. On a device with memory of its own, the small
  /// outputs follow, so that one transfer can read them all.
  Size front_bytes() const { return front_bytes_; }
  bool is_in_front(ir::ValueId value) const { return front_.contains(slots_.at(value)); }
  bool is_image(ir::ValueId value) const { return images_.contains(slots_.at(value)); }

  /// Of the whole value. The Status comes before all others.
  Place place_of(const Location& location, size_t fused_op) const;

 private:
  void use(const Location& location, size_t fused_op, size_t launch);
  bool pack_behind_outputs(const Listing& listing, std::vector<size_t> slots, int64_t max_bytes);
  void pack(std::vector<size_t> slots, int64_t max_bytes);
  void place_images();

  /// Adds an arena in which they lie from `start` on, unless that would be too large.
  bool add_arena(const std::vector<size_t>& slots, Size start, int64_t max_bytes);

  /// By slot: first that of each fused op's scratch memory, and then those of the values.
  std::vector<backend::Lifetime> lifetimes_;
  std::vector<Place> places_;
  std::map<ir::ValueId, size_t> slots_;
  std::vector<Size> sizes_;
  std::set<size_t> front_;
  std::set<size_t> images_;
  Size front_bytes_ = kTensorAlignment;
};

}  // namespace treadle::opencl
