// The options as one backend sees them: the Session's, overridden by its own.
#pragma once

#include <filesystem>
#include <string_view>

#include "cache/cache.h"
#include "core/parse.h"
#include "treadle/options.h"

namespace treadle::backend {

struct Settings {
  bool fast_math = false;
  bool fp16 = false;
  int threads = 0;  ///< 0 is one for each usable core that gains.
  bool lets_threads_sleep = false;
  Tuning tuning = Tuning::none;

  CachePointer kernel_cache = std::make_shared<Cache>();
  /// For the results of tuning and the device's speeds.
  CachePointer measurement_cache = kernel_cache;

  decltype(Options::on_progress) on_progress = {};

  int threads_to_use() const;
};

/// With no cache as yet.
Settings settings_of(const Options& options);

/// Throws if it is no sensible number of threads.
int thread_count(OptionText text);

/// The settings with their cache in `file` if that may hold one, and else in the options' folder.
Settings with_cache(Settings settings, const Options& options, const std::filesystem::path& file,
                    bool may_write = true);

bool is_cache_file(const std::filesystem::path& path);

/// Warns if the place that `what` names will not hold the cache. `may_hold` is may_hold_cache's.
void check_cache_place(const Options& options, std::string_view what, bool may_hold);
void check_cache_file(const Options& options, std::string_view option,
                      const std::filesystem::path& path);

/// Gives the message to Options::on_warning, or else to standard error.
void warn(const Options& options, std::string_view message);
void warn_ignored(const Options& options, std::string_view what, std::string_view why);

}  // namespace treadle::backend
