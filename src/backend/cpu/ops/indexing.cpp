// The ops that follow indices from data. A loop that threads share may not throw, so a bad index
// is reported by one of its own.
#include <atomic>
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

  void check(const Frame& frame, int64_t size) const {
    for (int64_t position = 0; position < frame[count]; ++position) {
      eval::checked_index(at(frame, position), size);
    }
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

/// Calls `visit` with each index, counted from the start. Returns false at one that is out of
/// range.
template <typename Index, typename Visit>
bool for_each_place(std::span<const Index> indices, int64_t size, Visit visit) {
  for (int64_t index : indices) {
    if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(size)) [[unlikely]] {
      if (index < -size || index >= size) return false;
      index += size;
    }
    visit(index);
  }
  return true;
}

/// Null if the Scatter does not combine floats.
MapKernel combiner_of(const Builder& builder, const ir::Scatter& op, DataType dtype) {
  // A minimum or maximum would have to pass over NaN.
  if (op.replaces || dtype != DataType::float32 || op.reduction > ir::Reduction::product) {
    return nullptr;
  }
  return builder.kernels().map(op.reduction == ir::Reduction::sum ? ir::ScalarOp::add
                                                                  : ir::ScalarOp::multiply);
}

}  // namespace

std::string add_gather(Builder& builder, const Group& group, const ir::Gather& op) {
  const SymbolicSplit shape = split_at(group.inputs[0].view.shape, op.axis);
  const Dim axis_size = shape.size;
  const Dim entry_bytes = shape.inner * size_of(builder.dtype(group.inputs[0]));
  const Address input = builder.address(group.inputs[0]);
  const Address output = builder.address(group.outputs[0]);
  const Indices indices(builder, group.inputs[1]);
  const Address failure = builder.temporary(1);
  const auto has_failed = [=](const Frame& frame) {
    return std::atomic_ref(*frame.at<std::int32_t>(failure));
  };
  const auto gather = [=](const Frame& frame, Range items) {
    const int64_t size = frame[axis_size];
    const int64_t count = frame[indices.count];
    indices.with_list(frame, [&](auto list) {
      with_entry_bytes(frame[entry_bytes], [&](auto bytes) {
        for_each_run(items, count, [&](int64_t block, Range entries) {
          const auto copy = [bytes, source = frame.at(input, block * size, bytes),
                             target = frame.at(output, block * count + entries.first, bytes)](
                                int64_t place) mutable {
            std::memcpy(target, source + place * bytes, bytes);
            target += bytes;
          };
          if (!for_each_place(list.subspan(entries.first, entries.size()), size, copy)) {
            has_failed(frame) = 1;
          }
        });
      });
    });
  };
  const Size entries = shape.outer * indices.count.size();
  builder.add({.compute = [=](const Frame& frame, Range) {
    has_failed(frame).store(0, std::memory_order_relaxed);
  }});
  builder.add({entries, entries * (2 + shape.inner / 2), gather});
  builder.add({.compute = [=](const Frame& frame, Range) {
    if (has_failed(frame) != 0) indices.check(frame, frame[axis_size]);
  }});
  return "gather";
}

// One thread applies the updates, since their order counts.
std::string add_scatter(Builder& builder, const Group& group, const ir::Scatter& op) {
  const auto& [dtype, shape] = builder.graph().type(group.outputs[0]);
  const MapKernel combine = combiner_of(builder, op, dtype);
  if (!op.replaces && combine == nullptr) return add_reference(builder, group);
  const Dim rows = shape[0];
  const Dim row_bytes = shape[1] * size_of(dtype);
  const Address updates = builder.address(group.inputs[2]);
  const Address output = builder.address(group.outputs[0]);
  const Indices indices(builder, group.inputs[1]);
  const auto for_each_update = [=](const Frame& frame, auto bytes, auto apply) {
    indices.with_list(frame, [&](auto list) {
      const auto visit = [=, source = frame.at<std::byte>(updates),
                          table = frame.at<std::byte>(output)](int64_t row) mutable {
        apply(table + row * bytes, source);
        source += bytes;
      };
      if (!for_each_place(list, frame[rows], visit)) indices.check(frame, frame[rows]);
    });
  };
  const auto replace = [=](const Frame& frame, Range /*items*/) {
    with_entry_bytes(frame[row_bytes], [&](auto bytes) {
      for_each_update(frame, bytes,
                      [bytes](void* row, const void* x) { std::memcpy(row, x, bytes); });
    });
  };
  const auto accumulate = [=](const Frame& frame, Range /*items*/) {
    const int64_t columns = frame[row_bytes] / static_cast<int64_t>(sizeof(float));
    for_each_update(frame, frame[row_bytes], [&](void* row, const void* x) {
      const MapArgument old{static_cast<float*>(row), 0, kEveryColumn};
      const MapArgument update{static_cast<const float*>(x), 0, kEveryColumn};
      combine({{old, update, old}, static_cast<float*>(row), 0, 1, columns});
    });
  };
  const Sizes strides = dense_strides(shape);
  builder.add(copy_loop(builder.kernels(), dtype, shape,
                        {builder.address(group.inputs[0]), strides}, {output, strides}));
  builder.add({.compute = op.replaces ? LoopBody(replace) : LoopBody(accumulate)});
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
  builder.add(
      {.compute = [=](const Frame& frame, Range) { starts.check(frame, frame[start_limit]); }});
  builder.add({shape.outer, shape.outer * moved * shape.inner / 2, update});
  return "update";
}

}  // namespace treadle::cpu
