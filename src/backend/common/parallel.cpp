#include "backend/common/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <system_error>
#include <vector>

#include "core/run_control.h"
#include "platform/cores.h"
#include "platform/threads/background.h"
#include "platform/threads/thread_pool.h"

namespace treadle {
namespace {

size_t threads_for_tasks() {
  constexpr int kCoresPerBackgroundThread = 4;
  if (!is_background_thread()) return usable_cores();
  return std::max(usable_cores() / kCoresPerBackgroundThread, 1);
}

}  // namespace

void in_parallel(size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto take_tasks = [&] {
    try {
      for (size_t index = next++; index < count && !has_failed; index = next++) {
        check_interrupt();
        task(index);
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto help = [&] {
    std::optional<ThreadPool::BusyCore> own_core;
    if (is_background_thread()) own_core.emplace();
    take_tasks();
  };

  const size_t threads = count > 1 ? std::min(count, threads_for_tasks()) : 1;
  std::vector<std::jthread> helpers;
  helpers.reserve(threads);
  try {
    while (helpers.size() + 1 < threads) helpers.push_back(start_helper(help));
  } catch (const std::system_error&) {
    // Those that the system has started do all the work.
  }
  take_tasks();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace treadle
