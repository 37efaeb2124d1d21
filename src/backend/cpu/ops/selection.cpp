// TopK, which an ArgMax or ArgMin becomes too.
#include <bit>
#include <cmath>

#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

/// The vector kernel holds positions in floats, which are exact up to this.
constexpr int64_t kMaxExtremesLength = int64_t{1} << 24;

/// An unsigned key in the order of the elements. NaN is above all numbers, and -0 equals +0.
template <typename T>
std::uint32_t rank_of(T x) {
  constexpr std::uint32_t kSign = 1U << 31U;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::uint32_t>(x + 0.0F);
    if (std::isnan(x)) return UINT32_MAX;
    return bits >= kSign ? ~bits : bits | kSign;
  } else {
    return static_cast<std::uint32_t>(x) ^ kSign;
  }
}

/// Leaves the best `count` elements at the front of `room`, which must be longer, best first. Each
/// has its key in the high 32 bits, and its position in the low ones.
template <typename T>
void select(const T* line, int64_t size, int64_t stride, bool largest, int64_t count,
            std::span<std::uint64_t> room) {
  const std::uint32_t flip = largest ? UINT32_MAX : 0;
  const auto last = room.begin() + count - 1;
  auto end = room.begin();
  T bar = line[0];  // Only what beats this can still be among them.
  bool has_bar = false;
  for (int64_t at = 0; at < size; ++at) {
    const T x = line[at * stride];
    if (has_bar && (largest ? x <= bar : x >= bar)) continue;
    *end++ = std::uint64_t{rank_of(x) ^ flip} << 32U | static_cast<std::uint64_t>(at);
    if (end < room.end()) continue;
    std::nth_element(room.begin(), last, end);
    end = last + 1;
    bar = line[static_cast<std::uint32_t>(*last) * stride];
    has_bar = true;
  }
  std::nth_element(room.begin(), last, end);
  std::sort(room.begin(), last);
}

/// Its shape is for compiling only.
struct Selection {
  Selection(Builder& builder, const Group& group, const ir::TopK& op)
      : shape(split_at(group.inputs[0].view.shape, op.axis)),
        input(builder.address(group.inputs[0])),
        values(builder.address(group.outputs[0])),
        positions(builder.address(group.outputs[1])) {}

  Size lines() const { return shape.outer * shape.inner; }

  SymbolicSplit shape;
  Address input;
  Address values;
  Address positions;
};

template <typename T>
std::string add_selection(Builder& builder, const Selection& problem, const ir::TopK& op) {
  const Dim room_size = 2 * op.count;
  const int room_count = is_known_equal(problem.lines(), 1) ? 1 : builder.threads();
  const Address rooms = builder.temporary(room_count * room_size.size(), sizeof(std::uint64_t));
  const auto compute = [problem, room_size, rooms, room_count, length = Dim(problem.shape.size),
                        stride = Dim(problem.shape.inner), wanted = Dim(op.count),
                        largest = op.largest](const Frame& frame, Range lines) {
    const int64_t inner = frame[stride];
    const int64_t count = frame[wanted];
    const std::span room(
        frame.at<std::uint64_t>(rooms, frame.thread() % room_count * frame[room_size]),
        frame[room_size]);
    for_each_run(lines, inner, [&](int64_t block, Range lanes) {
      const T* input = frame.at<T>(problem.input, block * frame[length] * inner);
      T* values = frame.at<T>(problem.values, block * count * inner);
      auto* positions = frame.at<int64_t>(problem.positions, block * count * inner);
      for (int64_t lane = lanes.first; lane < lanes.end; ++lane) {
        select(input + lane, frame[length], inner, largest, count, room);
        for (int64_t rank = 0, at = lane; rank < count; ++rank, at += inner) {
          positions[at] = static_cast<std::uint32_t>(room[rank]);
          values[at] = input[positions[at] * inner + lane];
        }
      }
    });
  };
  builder.add(
      {problem.lines(), problem.lines() * (2 * problem.shape.size + 64 * op.count), compute});
  return "selection";
}

/// The first of the largest or smallest.
template <typename T>
void find_integer_extremes(const Extremes<T>& lines) {
  const auto [outer, size, inner] = lines.shape;
  for (int64_t line = 0; line < outer * lines.count; ++line) {
    const T* first = lines.input + (inner == 1 ? line * size : line);
    int64_t position = 0;
    T extreme = *first;
    for (int64_t at = 1; at < size; ++at) {
      const T x = first[at * inner];
      if (lines.largest ? x <= extreme : x >= extreme) continue;
      extreme = x;
      position = at;
    }
    lines.values[line] = extreme;
    lines.positions[line] = position;
  }
}

template <typename T>
std::string add_extremes(Builder& builder, const Selection& problem, bool largest,
                         void (*find)(const Extremes<T>&)) {
  const auto compute = [=, length = Dim(problem.shape.size), stride = Dim(problem.shape.inner)](
                           const Frame& frame, Range lines) {
    const int64_t size = frame[length];
    const int64_t inner = frame[stride];
    const auto find_from = [&](int64_t block, int64_t blocks, Range lanes) {
      const int64_t line = block * inner + lanes.first;
      find({frame.at<T>(problem.input, block * size * inner + lanes.first),
            frame.at<T>(problem.values, line),
            frame.at<int64_t>(problem.positions, line),
            {blocks, size, inner},
            lanes.size(),
            largest});
    };
    if (inner == 1) return find_from(lines.first, lines.size(), {0, 1});
    for_each_run(lines, inner, [&](int64_t block, Range lanes) { find_from(block, 1, lanes); });
  };
  builder.add({problem.lines(), problem.lines() * problem.shape.size, compute});
  return "extreme";
}

template <typename T>
std::string add_top_k_of(Builder& builder, const Group& group, const ir::TopK& op,
                         void (*find)(const Extremes<T>&) = find_integer_extremes<T>) {
  const Selection problem(builder, group, op);
  const bool is_one = is_known_equal(op.count, 1) && problem.shape.size <= kMaxExtremesLength;
  return is_one ? add_extremes(builder, problem, op.largest, find)
                : add_selection<T>(builder, problem, op);
}

}  // namespace

std::string add_top_k(Builder& builder, const Group& group, const ir::TopK& op) {
  if (group.inputs[0].view.shape[op.axis] > UINT32_MAX) return add_reference(builder, group);
  switch (builder.dtype(group.inputs[0])) {
    case DataType::float32:
      return add_top_k_of<float>(builder, group, op, builder.kernels().extremes);
    case DataType::int32: return add_top_k_of<std::int32_t>(builder, group, op);
    case DataType::int8: return add_top_k_of<std::int8_t>(builder, group, op);
    case DataType::uint8: return add_top_k_of<std::uint8_t>(builder, group, op);
    default: return add_reference(builder, group);
  }
}

}  // namespace treadle::cpu
