// Sums and running sums of int32 and int64, with which models count the entries of masks.
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

/// T is unsigned, so that the sums wrap.
template <typename T>
ParallelLoop integer_sum_loop(Address input, SymbolicSplit shape, Address output, bool is_running) {
  const auto compute = [=, length = Dim(shape.size), stride = Dim(shape.inner)](const Frame& frame,
                                                                                Range items) {
    const int64_t size = frame[length];
    const int64_t inner = frame[stride];
    for_each_run(items, inner, [&](int64_t block, Range lines) {
      for (int64_t line = lines.first; line < lines.end; ++line) {
        const T* source = frame.at<T>(input, block * size * inner + line);
        T* target = frame.at<T>(output, block * (is_running ? size : 1) * inner + line);
        T total = 0;
        for (int64_t at = 0; at < size * inner; at += inner) {
          total += source[at];
          if (is_running) target[at] = total;
        }
        if (!is_running) *target = total;
      }
    });
  };
  const Size lines = shape.outer * shape.inner;
  return {lines, lines * shape.size, compute};
}

}  // namespace

std::string add_integer_sums(Builder& builder, const Group& group, ir::AxisRange axes) {
  const Access& input = group.inputs[0];
  const DataType dtype = builder.dtype(input);
  if (dtype != DataType::int32 && dtype != DataType::int64) return add_reference(builder, group);
  const bool is_running = group.anchor_as<ir::Cumulative>() != nullptr;
  const auto loop =
      dtype == DataType::int32 ? integer_sum_loop<std::uint32_t> : integer_sum_loop<std::uint64_t>;
  builder.add(loop(builder.address(input), axes.split(input.view.shape),
                   builder.address(group.outputs[0]), is_running));
  return is_running ? "integer running sum" : "integer reduce";
}

}  // namespace treadle::cpu
