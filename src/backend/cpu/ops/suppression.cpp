// Non-maximum suppression. One thread does it, since each box depends on those kept before.
#include <algorithm>

#include "backend/cpu/ops/ops.h"
#include "core/run_control.h"

namespace treadle::cpu {
namespace {

constexpr int64_t kBoxFields = 5;

Box box_at(const float* corners) {
  const auto [top, bottom] = std::minmax(corners[0], corners[2]);
  const auto [left, right] = std::minmax(corners[1], corners[3]);
  return {top, left, bottom, right, (bottom - top) * (right - left)};
}

/// The boxes that beat `bar`, from the highest score down.
std::span<std::int32_t> rank_candidates(std::span<const float> scores, float bar,
                                        std::int32_t* room) {
  std::int32_t* end = room;
  for (std::int32_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > bar) *end++ = box;
  }
  std::sort(room, end, [&](std::int32_t a, std::int32_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  });
  return {room, end};
}

void suppress(const Kernels& kernels, const float* corners, std::span<const std::int32_t> ranking,
              float overlap, float* room, std::span<std::int32_t> kept) {
  const int64_t most = std::ssize(kept);
  const BoxList list{room, room + most, room + 2 * most, room + 3 * most, room + 4 * most};
  int64_t count = 0;
  for (const int64_t candidate : ranking) {
    if (count == most) break;
    check_interrupt();
    const Box box = box_at(corners + 4 * candidate);
    if (kernels.is_hidden(box, list, count, overlap)) continue;
    list.top[count] = box.top;
    list.left[count] = box.left;
    list.bottom[count] = box.bottom;
    list.right[count] = box.right;
    list.area[count] = box.area;
    kept[count++] = static_cast<std::int32_t>(candidate);
  }
  std::ranges::fill(kept.subspan(count), -1);
}

}  // namespace

std::string add_suppression(Builder& builder, const Group& group, const ir::NonMaxSuppression& op) {
  const Sizes& shape = group.inputs[1].view.shape;
  const auto compute =
      [&kernels = builder.kernels(), boxes = builder.address(group.inputs[0]),
       scores = builder.address(group.inputs[1]), overlap = builder.address(group.inputs[2]),
       bar = builder.address(group.inputs[3]), output = builder.address(group.outputs[0]),
       ranks = builder.temporary(shape[2]), room = builder.temporary(kBoxFields * op.count),
       sizes = dims_of(shape), places = Dim(op.count)](const Frame& frame, Range /*items*/) {
        const int64_t classes = frame[sizes[1]];
        const int64_t count = frame[sizes[2]];
        for (int64_t list = 0; list < frame[sizes[0]] * classes; ++list) {
          const auto ranking = rank_candidates(std::span(frame.at(scores, list * count), count),
                                               *frame.at(bar), frame.at<std::int32_t>(ranks));
          suppress(kernels, frame.at(boxes, list / classes * count * 4), ranking,
                   *frame.at(overlap), frame.at(room),
                   std::span(frame.at<std::int32_t>(output, list * frame[places]), frame[places]));
        }
      };
  builder.add({.compute = compute});
  return "suppression";
}

}  // namespace treadle::cpu
