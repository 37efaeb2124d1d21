#include "backend/opencl/execute/executable.h"

namespace treadle::opencl {

Grid Launch::grid(const SizeValues& values) const {
  const auto count = [&](size_t axis) { return static_cast<size_t>(values[groups.at(axis)]); };
  return {{count(0) * work_items, count(1), count(2)}, {work_items, 1, 1}};
}

ArenaSizes ShapedExecutable::arena_sizes() const {
  ArenaSizes sizes;
  for (const SizeIndex bytes : executable->arena_bytes) sizes.push_back(values[bytes]);
  return sizes;
}

}  // namespace treadle::opencl
