// Shapes, inputs and steps as they appear in listings and messages.
#pragma once

#include <string>

#include "treadle/model.h"
#include "treadle/plan.h"
#include "treadle/tensor.h"

namespace treadle::cli {

/// Such as "[1, 3, 224, 224]".
std::string describe(const Shape& shape);

/// Such as "[batch, 3, ?, ?]".
std::string describe_shape(const TensorInfo& info);

/// Such as "input 'image' (float32 [batch, 3, 224, 224])".
std::string describe(const TensorInfo& input);

/// Such as "'ids', 'mask'", for any things that have a `name`.
template <typename Range>
std::string list_names(const Range& things) {
  std::string list;
  for (const auto& thing : things) list += (list.empty() ? "'" : ", '") + thing.name + "'";
  return list.empty() ? "none" : list;
}

/// Such as "step 1: cpu (AMD EPYC), about 0.5 ms".
std::string describe_step(const Plan::Step& step, std::size_t index);

}  // namespace treadle::cli
