#include "import/tflite/packed_weights.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/limits.h"
#include "tflite_schema.h"

namespace treadle::tflite {
namespace {

/// A sparse tensor is a tree with a level for each axis, and one more for each axis of its blocks.
struct Level {
  int64_t size = 0;
  int64_t stride = 0;  ///< In the dense tensor.

  /// If not empty, node n of the level above has only the children at `indices` from `segments[n]`
  /// up to `segments[n + 1]`.
  Integers segments;
  Integers indices;
};

void check(bool is_sound) { require(is_sound, "its sparsity does not suit its shape and data"); }

/// `field` is that of a union, whose type comes just before it.
Integers read_index_vector(const FlatTable& dimension, int field) {
  enum { kInt32 = 1, kUint16, kUint8 };
  const FlatTable vector = dimension.table(field);
  switch (dimension.scalar<std::uint8_t>(field - 1)) {
    case kInt32: return vector.list<std::int32_t, int64_t>(0);
    case kUint16: return vector.list<std::uint16_t, int64_t>(0);
    case kUint8: return vector.list<std::uint8_t, int64_t>(0);
    default: return {};
  }
}

std::vector<Level> read_levels(const Sizes& shape, const FlatTable& sparsity) {
  const auto order = sparsity.list<std::int32_t, int64_t>(schema::Sparsity::traversal_order);
  const auto blocked_axes = sparsity.list<std::int32_t, int64_t>(schema::Sparsity::block_map);
  const std::vector<FlatTable> dimensions = sparsity.tables(schema::Sparsity::dim_metadata);
  kRankLimit.check(std::ssize(blocked_axes));
  const Integers all = integer_range(0, std::ssize(shape) + std::ssize(blocked_axes));
  check(dimensions.size() == all.size() && std::ranges::is_permutation(order, all));

  Sizes sizes = shape;
  Integers strides = dense_strides(shape);
  for (const int64_t axis : blocked_axes) {
    const FlatTable& dimension = dimensions[inverse_permutation(order)[sizes.size()]];
    const int64_t block = dimension.scalar<std::int32_t>(schema::SparseDimension::dense_size);
    check(axis >= 0 && axis < std::ssize(shape) && block > 0 && sizes[axis] % block == 0);
    sizes.push_back(block);
    strides.push_back(int64_t{strides[axis]});
    sizes[axis] /= block;
    strides[axis] *= block;
  }
  std::vector<Level> levels;
  for (const FlatTable& dimension : dimensions) {
    const int64_t axis = order[levels.size()];
    Level& level = levels.emplace_back(Level{sizes[axis], strides[axis]});
    if (dimension.scalar<std::uint8_t>(schema::SparseDimension::format) == 0) continue;
    level.segments = read_index_vector(dimension, schema::SparseDimension::array_segments);
    level.indices = read_index_vector(dimension, schema::SparseDimension::array_indices);
    const auto is_inside = [&](int64_t index) { return index >= 0 && index < level.size; };
    check(!level.segments.empty() && level.segments[0] == 0 &&
          std::ranges::is_sorted(level.segments) &&
          level.segments.back() <= std::ssize(level.indices) &&
          std::ranges::all_of(level.indices, is_inside));
  }
  return levels;
}

/// The place in the dense tensor of each element that is stored.
Integers places_of(const std::vector<Level>& levels, int64_t stored_bytes) {
  // Each node of the tree needs an entry in the file: an element, or a segment further down.
  int64_t max_nodes = stored_bytes;
  for (const Level& level : levels) max_nodes += std::ssize(level.segments);
  Integers places = {0};
  for (const auto& [size, stride, segments, indices] : levels) {
    const bool is_dense = segments.empty();
    check(is_dense || segments.size() > places.size());
    Integers children;
    for (size_t node = 0; node < places.size(); ++node) {
      const int64_t end = is_dense ? size : segments[node + 1];
      for (int64_t child = is_dense ? 0 : segments[node]; child < end; ++child) {
        check(std::ssize(children) < max_nodes);
        children.push_back(places[node] + (is_dense ? child : indices[child]) * stride);
      }
    }
    places = std::move(children);
  }
  return places;
}

}  // namespace

ir::ConstantPointer sparse_constant(const ir::TensorType& type, const Bytes& stored,
                                    const FlatTable& sparsity) {
  kFoldLimit.check(type.size());
  const auto load = [type, stored, levels = read_levels(type.shape, sparsity)] {
    Tensor dense(type.dtype, type.shape);
    const Integers places = places_of(levels, std::ssize(stored.view()));
    const size_t size = size_of(type.dtype);
    check(places.size() * size == stored.view().size());
    for (size_t index = 0; index < places.size(); ++index) {
      std::memcpy(static_cast<char*>(dense.data()) + places[index] * size,
                  &stored.view()[index * size], size);
    }
    return dense;
  };
  return std::make_shared<ir::Constant>(ir::Constant{type, unique_hash(), load});
}

}  // namespace treadle::tflite
