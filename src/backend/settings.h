// The options as one backend sees them: the Session's, overridden by its own.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cache/cache.h"
#include "treadle/options.h"

namespace treadle::backend {

struct Settings {
  bool fast_math = false;
  bool fp16 = false;
  int threads = 0;  ///< 0 is one for each usable core that gains.
  bool lets_threads_sleep = false;
  Tuning tuning = Tuning::none;
  std::optional<double> watts = {};

  CachePointer kernel_cache = std::make_shared<Cache>();
  /// For the results of tuning and the device's speeds.
  CachePointer measurement_cache = kernel_cache;

  decltype(Options::on_progress) on_progress = {};
};

/// A backend's name as the user wrote it, such as "opencl:nvidia" or Arm NN's "GpuAcc".
struct BackendName {
  std::string_view backend;  ///< "opencl", "cpu" or "reference".
  std::string device;        ///< What follows the colon.

  /// Throws if there is no such backend.
  static BackendName parse(std::string_view name);
};

/// `addresses` says whether options under some name are meant for the device at hand. Throws if one
/// of those is not understood.
Settings settings_for(std::string_view backend, const Options& options,
                      const std::function<bool(const BackendName&)>& addresses);

/// Throws what `settings_for` would for a backend, a name or a value, but needs no device.
void check_names_and_values(const Options& options);

/// Warns, by name, of each option that none of the Session's backends will act on.
void warn_of_unused_options(const Options& options,
                            const std::function<bool(const BackendName&)>& is_in_use);

/// Whether some option is for OpenCL alone, and so cannot be checked without listing its devices.
bool has_opencl_options(const Options& options);

/// Gives the message to Options::on_warning, or else to standard error.
void warn(const Options& options, std::string_view message);

}  // namespace treadle::backend
