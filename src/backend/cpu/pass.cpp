#include "backend/cpu/pass.h"

#include "backend/cpu/denormals.h"

namespace treadle::cpu {
namespace {

/// Handing over a shorter task, and the data with it, costs more than it saves.
constexpr int64_t kLeastTaskCycles = 6000;

/// A few, so that a thread that falls behind can be relieved.
constexpr int64_t kTasksPerThread = 8;

}  // namespace

void run_pass(const Pass& pass, std::span<std::byte* const> buffers, ThreadPool& pool) {
  const int64_t threads = pool.threads();
  const int64_t most_tasks = threads == 1 ? 1 : std::min(pass.items, threads * kTasksPerThread);
  int64_t tasks = std::clamp<int64_t>(pass.cycles / kLeastTaskCycles, 1, most_tasks);
  if (tasks > threads && tasks < pass.items) tasks -= tasks % threads;
  pool.run(tasks, [&](int64_t task, int thread) {
    const DenormalMode flushed(true);
    pass.compute(Frame(buffers, thread), Range{0, pass.items}.part(task, tasks));
  });
}

}  // namespace treadle::cpu
