#include "backend/opencl/execute/recordings.h"

#include "backend/opencl/execute/status.h"
#include "core/guard.h"

namespace treadle::opencl {
namespace {

constexpr size_t kMinRecordedLaunches = 4;

/// A launch in slices needs its flushes, and the host waits after an awaited one.
size_t end_of_unchanged(size_t first, const ShapedExecutable& shaped,
                        std::span<const BoundKernel> kernels) {
  size_t end = first;
  while (end < kernels.size() && kernels[end].is_ready()) {
    const Launch& launch = shaped.executable->launches[end];
    if (shaped[launch.groups[0]] > launch.max_groups) break;
    ++end;
    if (launch.is_awaited) break;
  }
  return end;
}

}  // namespace

const Recordings::Recording* Recordings::find_or_record(size_t first,
                                                        const ShapedExecutable& shaped,
                                                        std::span<BoundKernel> kernels,
                                                        const Api& api, cl_command_queue queue) {
  const size_t end = was_refused_ ? first : end_of_unchanged(first, shaped, kernels);
  if (end < first + kMinRecordedLaunches) return nullptr;
  const auto known = by_first_launch_.find(first);
  if (known != by_first_launch_.end() && known->second.end_launch == end) return &known->second;

  was_refused_ = !attempt([&] {
    Recording recording{CommandBuffer(api, queue), end};
    for (size_t index = first; index < end; ++index) {
      const Grid grid = shaped.executable->launches[index].grid(shaped.values);
      if (grid.global[0] == 0) continue;
      recording.buffer.add_launch(kernels[index].ready_kernel(), grid);
      recording.checksum += checksum_of(grid);
    }
    recording.buffer.finalize();
    by_first_launch_.insert_or_assign(first, std::move(recording));
  });
  return was_refused_ ? nullptr : &by_first_launch_.at(first);
}

void Recordings::forget(size_t launch) {
  std::erase_if(by_first_launch_, [&](const auto& entry) {
    return entry.first <= launch && launch < entry.second.end_launch;
  });
}

}  // namespace treadle::opencl
