#include "ir/ops/bit_cast.h"

#include "core/error.h"
#include "core/memory/host_memory.h"
#include "ir/ops/arithmetic.h"

namespace treadle::ir {

Value bit_cast(const Value& x, DataType dtype) {
  const auto from = static_cast<int64_t>(size_of(x.dtype()));
  const auto to = static_cast<int64_t>(size_of(dtype));
  if (x.dtype() == dtype || (from == to && !is_float(x.dtype()) && !is_float(dtype))) {
    return cast(x, dtype);
  }
  Sizes shape = x.shape();
  if (to < from) shape.push_back(from / to);
  if (to > from) {
    require(x.size(-1) * from == to, "its last axis does not make up one {}", name_of(dtype));
    shape.pop_back();
  }
  return x.builder().constant(copy_to_tensor(dtype, shape, x.builder().contents(x).data()));
}

}  // namespace treadle::ir
