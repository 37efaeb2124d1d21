// The ops that follow indices from data. A first loop checks those, since one that threads share
// may not throw.
#include <cstring>

#include "backend/cpu/ops/copy.h"
#include "backend/cpu/ops/ops.h"
#include "eval/evaluate.h"

namespace treadle::cpu {
namespace {

/// A list of indices, of either type.
struct Indices {
  Indices(Builder& builder, const Access& access)
      : address(builder.address(access)),
        count(access.view.shape[0]),
        are_wide(builder.dtype(access) == DataType::int64) {}

  /// Calls `visit` with a span of them.
  template <typename Visit>
  void with_list(const Frame& frame, const Visit& visit) const {
    are_wide ? visit(std::span(frame.at<const int64_t>(address), frame[count]))
             : visit(std::span(frame.at<const std::int32_t>(address), frame[count]));
  }

  int64_t at(const Frame& frame, int64_t position) const {
    return are_wide ? *frame.at<int64_t>(address, position)
                    : *frame.at<std::int32_t>(address, position);
  }

  ParallelLoop check(Dim axis_size) const {
    const auto compute = [*this, axis_size](const Frame& frame, Range /*items*/) {
      with_list(frame, [size = frame[axis_size]](auto list) {
        for (const int64_t index : list) {
          if (index < -size || index >= size) eval::checked_index(index, size);
        }
      });
    };
    return {.compute = compute};
  }

  Address address;
  Dim count;
  bool are_wide;
};

/// Calls `visit` with the number of bytes, which is a constant for the usual single elements. A
/// call of memcpy would take far longer than copying one of those does.
template <typename Visit>
void with_entry_bytes(size_t bytes, const Visit& visit) {
  switch (bytes) {
    case 1: return visit(std::integral_constant<size_t, 1>());
    case 4: return visit(std::integral_constant<size_t, 4>());
    case 8: return visit(std::integral_constant<size_t, 8>());
    default: return visit(bytes);
  }
}

int64_t from_start(int64_t index, int64_t size) { return index < 0 ? index + size : index; }

template <typename Index, typename Bytes>
void gather_entries(const std::byte* source, int64_t size, std::span<const Index> indices,
                    Bytes bytes, std::byte* target) {
  for (const int64_t index : indices) {
    std::memcpy(target, source + from_start(index, size) * bytes, bytes);
    target += bytes;
  }
}

template <typename Index, typename Bytes>
void scatter_entries(const std::byte* source, std::span<const Index> indices, Bytes bytes,
                     std::byte* target, int64_t size) {
  for (const int64_t index : indices) {
    std::memcpy(target + from_start(index, size) * bytes, source, bytes);
    source += bytes;
  }
}

}  // namespace

std::string add_gather(Builder& builder, const Group& group, const ir::Gather& op) {
  const SymbolicSplit shape = split_at(group.inputs[0].view.shape, op.axis);
  const Dim axis_size = shape.size;
  const Dim entry_bytes = shape.inner * size_of(builder.dtype(group.inputs[0]));
  const Address input = builder.address(group.inputs[0]);
  const Address output = builder.address(group.outputs[0]);
  const Indices indices(builder, group.inputs[1]);
  const auto gather = [=](const Frame& frame, Range items) {
    const int64_t size = frame[axis_size];
    const int64_t count = frame[indices.count];
    indices.with_list(frame, [&](auto list) {
      with_entry_bytes(frame[entry_bytes], [&](auto bytes) {
        for_each_run(items, count, [&](int64_t block, Range entries) {
          gather_entries(frame.at(input, block * size, bytes), size,
                         list.subspan(entries.first, entries.size()), bytes,
                         frame.at(output, block * count + entries.first, bytes));
        });
      });
    });
  };
  const Size entries = shape.outer * indices.count.size();
  builder.add(indices.check(axis_size));
  builder.add({entries, entries * (2 + shape.inner / 2), gather});
  return "gather";
}

// One thread applies the updates, since a later one must replace an earlier one.
std::string add_scatter(Builder& builder, const Group& group, const ir::Scatter& op) {
  if (!op.replaces) return add_reference(builder, group);
  const auto& [dtype, shape] = builder.graph().type(group.outputs[0]);
  const Dim rows = shape[0];
  const Dim row_bytes = shape[1] * size_of(dtype);
  const Address updates = builder.address(group.inputs[2]);
  const Address output = builder.address(group.outputs[0]);
  const Indices indices(builder, group.inputs[1]);
  const auto scatter = [=](const Frame& frame, Range /*items*/) {
    indices.with_list(frame, [&](auto list) {
      with_entry_bytes(frame[row_bytes], [&](auto bytes) {
        scatter_entries(frame.at<std::byte>(updates), list, bytes, frame.at<std::byte>(output),
                        frame[rows]);
      });
    });
  };
  const Sizes strides = dense_strides(shape);
  builder.add(indices.check(rows));
  builder.add(copy_loop(builder.kernels(), dtype, shape,
                        {builder.address(group.inputs[0]), strides}, {output, strides}));
  builder.add({.compute = scatter});
  return "scatter";
}

std::string add_update(Builder& builder, const Group& group, const ir::Update& op) {
  const SymbolicSplit shape = split_at(builder.graph().shape(group.outputs[0]), op.axis);
  const Dim size = op.size;
  const Dim old_size = group.inputs[0].view.shape[op.axis];
  const Dim count = group.inputs[1].view.shape[op.axis];
  const Dim entry_bytes = shape.inner * size_of(builder.dtype(group.inputs[0]));
  const Dim start_limit = op.size - count.size() + 1;
  const Dim lines_per_start = shape.outer / group.inputs[2].view.shape[0];
  const Address input = builder.address(group.inputs[0]);
  const Address updates = builder.address(group.inputs[1]);
  const Address output = builder.address(group.outputs[0]);
  const Indices starts(builder, group.inputs[2]);

  const auto update = [=](const Frame& frame, Range lines) {
    const size_t bytes = frame[entry_bytes];
    const bool is_in_place = frame.at<std::byte>(input) == frame.at<std::byte>(output);
    for (int64_t line = lines.first; line < lines.end; ++line) {
      std::byte* target = frame.at(output, line * frame[size], bytes);
      if (!is_in_place) {
        const size_t kept = frame[old_size] * bytes;
        std::memcpy(target, frame.at(input, line * frame[old_size], bytes), kept);
        std::memset(target + kept, 0, frame[size] * bytes - kept);
      }
      const int64_t start = starts.at(frame, line / frame[lines_per_start]);
      std::memcpy(target + from_start(start, frame[start_limit]) * bytes,
                  frame.at(updates, line * frame[count], bytes), frame[count] * bytes);
    }
  };
  // Where its size may stay, it is most likely in place, and too short to be worth sharing out.
  const Size moved = old_size.size().hint() == op.size.hint() ? count.size() : op.size;
  builder.add(starts.check(start_limit));
  builder.add({shape.outer, shape.outer * moved * shape.inner / 2, update});
  return "update";
}

}  // namespace treadle::cpu
