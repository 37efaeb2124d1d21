// Joining neighbouring groups that one kernel can compute, and dropping those that only copy.
#pragma once

#include <map>
#include <vector>

#include "backend/fusion.h"
#include "backend/opencl/storage.h"
#include "backend/opencl/traits.h"

namespace treadle::opencl {

struct Job {
  enum class Kind : std::uint8_t {
    single,
    siblings,   ///< Products that differ only in their weights, such as queries, keys and values.
    separable,  ///< A depthwise convolution, and the pointwise one that alone reads it.
    attention,  ///< A product, a softmax over its rows, and a product of that.
    gate,       ///< Two small dense layers, whose result scales the channels of a picture.
  };

  Kind kind;
  std::vector<const backend::Group*> groups;
};

/// Also adds to `storage` the values that are written straight to where a copy would put them.
std::vector<Job> plan_jobs(const ir::Graph& graph, const backend::Schedule& schedule,
                           const Traits& traits, Storage& storage);

}  // namespace treadle::opencl
