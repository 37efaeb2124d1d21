#include "ir/ops/blocks.h"

#include "base/error.h"
#include "ir/ops/movement.h"

namespace treadle::ir {
namespace {

/// Takes [batch, rows, block, columns, block, channels] to the order of the deep tensor.
Integers deep_order(ChannelOrder order) {
  return order == ChannelOrder::block_first ? Integers{0, 1, 3, 2, 4, 5}
                                            : Integers{0, 1, 3, 5, 2, 4};
}

int64_t block_area(const Value& x, int64_t block) {
  require(x.rank() == 4 && block > 0, "it needs rank 4 and a positive block size");
  return element_count(Shape{block, block});
}

}  // namespace

Value space_to_depth(const Value& x, int64_t block, ChannelOrder order) {
  const int64_t area = block_area(x, block);
  const int64_t rows = x.size(1) / block;
  const int64_t columns = x.size(2) / block;
  const Value blocks = reshape(x, {x.size(0), rows, block, columns, block, x.size(3)});
  return reshape(transpose(blocks, deep_order(order)),
                 {x.size(0), rows, columns, area * x.size(3)});
}

Value depth_to_space(const Value& x, int64_t block, ChannelOrder order) {
  const int64_t channels = x.size(-1) / block_area(x, block);
  const Shape blocks = {x.size(0), x.size(1), block, x.size(2), block, channels};
  const Value deep = reshape(x, permuted(blocks, deep_order(order)));
  return reshape(transpose(deep, inverse_permutation(deep_order(order))),
                 {x.size(0), x.size(1) * block, x.size(2) * block, channels});
}

}  // namespace treadle::ir
