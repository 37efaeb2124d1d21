// How a Session runs its model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "treadle/export.h"

namespace treadle {

/// How nodes are given to backends.
enum class Placement {
  cost,   ///< So that the whole plan is cheapest, transfers and waits included.
  order,  ///< Each to the first backend that supports it.
};

/// What a plan's cost is.
enum class Preference {
  latency,     ///< The time of one run.
  throughput,  ///< The time for which devices are busy, as other runs fill the waits.
  low_power,   ///< Energy. Idle threads also sleep at once.
};

/// How long to measure alternatives, before the first run.
enum class Tuning { none, quick, full };

/// The options of a Session. Later releases only ever append fields.
struct Options {
  /// Any of "opencl", "cpu" and "reference"; nothing else then computes. Bare "opencl" is the first
  /// GPU, else any OpenCL device; "opencl:1" and "opencl:nvidia" name one. Left empty, they are the
  /// CPU and all OpenCL GPUs and accelerators. `backend_libraries` adds to both lists.
  std::vector<std::string> backends = {};

  /// Left out, `order` if `backends` is given, else `cost`.
  std::optional<Placement> placement = {};

  Preference preference = Preference::latency;

  /// Allows faster methods that are less exact.
  bool fast_math = false;

  /// Stores float tensors in half precision where the backend gains by it.
  bool fp16 = false;

  /// CPU threads. 0 means the cores that this process may use, by affinity and cgroup limits,
  /// less any little ones that would only hold the others up.
  int threads = 0;

  Tuning tuning = Tuning::quick;

  /// Whether to keep compiled kernels and measurements: in `cache_file` if that is given, else in
  /// `cache_dir`, else in the user's cache folder.
  bool cache = true;
  std::filesystem::path cache_dir = {};
  std::filesystem::path cache_file = {};

  /// The limit, in seconds, on each loop without a fixed trip count.
  double loop_timeout = 60;

  /// The limit, in seconds, on each run.
  std::optional<double> deadline = {};

  /// For each backend, the names and values of its own options.
  std::map<std::string, std::map<std::string, std::string>> backend_options = {};

  /// Gets each warning, as of a step that has moved to another backend. Left empty, the
  /// warning goes to standard error. It must not call the Session.
  std::function<void(const std::string& message)> on_warning = {};

  /// The bytes that a run's tensors may take, and those that the model's constants may. 0 means the
  /// memory that this process may use, by the machine's size, cgroups and resource limits.
  std::size_t memory_limit = 0;

  /// Is asked about ten times a second, on the caller's thread, while a call compiles, tunes or
  /// runs. True ends that call with ErrorCode::cancelled. It must not call the Session.
  std::function<bool()> should_stop = {};

  /// Seeds the random numbers to which the model itself gives no seed, so that they repeat. Left
  /// out, each Session, Execution and process draws others.
  std::optional<std::uint32_t> seed = {};

  /// Is told how far a long task, such as "tuning", has come, on the thread that does it. Each task
  /// starts with the fraction 0 and ends with 1, also if it fails. It must neither throw nor call
  /// the Session. The library itself shows no progress.
  std::function<void(std::string_view task, double fraction)> on_progress = {};

  /// Files with further backends, written against backend_api.h. Their code runs in this process.
  /// Their devices are among the default ones, and `backends` may name them.
  std::vector<std::filesystem::path> backend_libraries = {};

  /// Sets an option from text, such as ("backends", "opencl,cpu") or ("fp16", "true"). The name
  /// "cpu.threads" stands for backend_options["cpu"]["threads"]. Throws if either is wrong.
  TREADLE_API void set(std::string_view name, std::string_view value);

  /// The defaults, changed by the variable TREADLE_OPTIONS, such as "backends=opencl,cpu
  /// fp16=true". Throws, with the variable's name, if a name or a value there is wrong. It cannot
  /// set `backend_libraries`.
  TREADLE_API static Options from_environment();
};

}  // namespace treadle
