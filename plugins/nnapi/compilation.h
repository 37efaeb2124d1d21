// A model with its settings, and the Sessions that run it.
#pragma once

#include <chrono>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/idle_pool.h"
#include "nnapi/lowering.h"
#include "treadle/session.h"

namespace treadle::neuralnetworks {

using Nanoseconds = std::chrono::duration<std::uint64_t, std::nano>;

inline constexpr Nanoseconds kDefaultLoopTimeout = std::chrono::seconds(2);
inline constexpr Nanoseconds kMaximumLoopTimeout = std::chrono::seconds(15);

/// Limits the time of what this thread asks of a Compilation's Sessions, while it exists. A
/// Session has one deadline for all its runs, but each of NNAPI's executions has its own.
class TimeLimit {
 public:
  /// 0 is no limit.
  explicit TimeLimit(Nanoseconds limit);
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();

  Nanoseconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  bool has_passed() const { return limit_.count() > 0 && elapsed() > limit_; }
  void enforce() const {
    check(!has_passed(), "the timeout has passed", ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Nanoseconds limit_;
};

/// What an execution decides, but a Session must know from the start.
struct Variation {
  InputRanks ranks;
  Nanoseconds loop_timeout = kDefaultLoopTimeout;

  friend bool operator==(const Variation&, const Variation&) = default;
};

/// A Session, and its Executions that are not in use. NNAPI's are made for a single run, but these
/// hold scratch memory, and so are kept.
struct ExecutionPool {
  ExecutionPool(const Model& model, const Options& options) : session(model, options) {}

  Session session;
  plugins::IdlePool<Execution> executions;
};

class Compilation {
 public:
  /// With no backends, treadle chooses.
  Compilation(std::shared_ptr<const Graph> graph, std::vector<std::string> backends);

  // Each of these throws once it is finished.

  void set_preference(std::int32_t code);
  void set_priority(int code) const;
  void set_cache_folder(std::filesystem::path folder);
  void set_timeout(Nanoseconds timeout);
  void finish();

  void check_finished() const { check_state(is_compiled_, "the compilation is not finished"); }
  void check_single_device() const {
    check(backends_.size() == 1, "it needs a compilation for exactly one device");
  }

  const Graph& graph() const { return *graph_; }

  /// Compiles it, unless it is among those that were used last.
  std::shared_ptr<ExecutionPool> pool_for(Variation variation) const;

 private:
  void check_open() const { check_state(!is_closed_, "the compilation is finished"); }

  std::shared_ptr<const Graph> graph_;
  std::vector<std::string> backends_;
  Options options_;
  Nanoseconds timeout_{0};
  bool has_control_flow_ = false;
  bool is_closed_ = false;
  bool is_compiled_ = false;

  mutable std::mutex mutex_;
  mutable std::list<std::pair<Variation, std::shared_ptr<ExecutionPool>>> pools_;
};

/// Whether those backends alone can run each operation.
std::vector<bool> supported_operations(const Graph& graph,
                                       const std::vector<std::string>& backends);

}  // namespace treadle::neuralnetworks
