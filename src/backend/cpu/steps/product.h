// Matrix products, cut into blocks for the caches and the threads. A convolution is one too.
#pragma once

#include <vector>

#include "backend/cpu/steps/epilogue.h"
#include "backend/cpu/steps/panels.h"
#include "base/strided_loop.h"

namespace treadle::cpu {

/// Where the elements of a left factor lie.
struct LeftFactor {
  Address address;
  StridedLoop rows;               ///< Gives where each row starts.
  std::vector<Segment> segments;  ///< The same in each row, from its start.
};

/// One of several products of the same size: an entry of a batch, or a group of a convolution.
struct ProductInstance {
  int64_t left_offset = 0;
  int64_t right_index = 0;  ///< Among the packed matrices.
  int64_t output_row = 0;
  int64_t output_column = 0;
};

struct Product {
  LeftFactor left;
  Address right;
  Panels panels;
  std::vector<ProductInstance> instances;
};

Pass product_pass(const Builder& builder, Product product, const Formula& formula);

}  // namespace treadle::cpu
