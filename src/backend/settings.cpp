#include "backend/settings.h"

#include <fmt/core.h>

#include <string>

#include "platform/cores.h"
#include "platform/process.h"
#include "printable.h"

namespace treadle::backend {

int Settings::threads_to_use() const {
  return threads > 0 ? threads : CoreSpeeds().quickest_thread_count();
}

Settings settings_of(const Options& options) {
  return {.fast_math = options.fast_math,
          .fp16 = options.fp16,
          .threads = thread_count({"threads", std::to_string(options.threads)}),
          .lets_threads_sleep = options.preference == Preference::low_power,
          .tuning = options.tuning,
          .on_progress = options.on_progress};
}

int thread_count(OptionText text) {
  constexpr int kMaxThreads = 1024;  // More can only be a mistake.
  return static_cast<int>(text.integer(0, kMaxThreads));
}

Settings with_cache(Settings settings, const Options& options, const std::filesystem::path& file,
                    bool may_write) {
  if (!options.cache) return settings;
  const auto folder = options.cache_dir.empty() ? default_cache_folder() : options.cache_dir;
  if (is_cache_file(file)) {
    settings.kernel_cache = file_cache(file, may_write);
  } else if (!folder.empty()) {
    settings.kernel_cache = folder_cache(folder);
  }
  settings.measurement_cache = settings.kernel_cache;
  return settings;
}

bool is_cache_file(const std::filesystem::path& path) {
  return !path.empty() && may_hold_cache(path);
}

void check_cache_place(const Options& options, std::string_view what, bool may_hold) {
  if (!options.cache) {
    warn_ignored(options, what, "the cache is turned off");
  } else if (!may_hold) {
    warn_ignored(options, what, "it is not a cache of treadle's, so it is left as it is");
  }
}

void check_cache_file(const Options& options, std::string_view option,
                      const std::filesystem::path& path) {
  if (path.empty()) return;
  check_cache_place(options, fmt::format("{} '{}'", option, path.string()), may_hold_cache(path));
}

void warn(const Options& options, std::string_view message) {
  const std::string text = printable(message, Newlines::keep);
  if (options.on_warning) return options.on_warning(text);
  write_to_standard_error(fmt::format("treadle: warning: {}\n", text));
}

void warn_ignored(const Options& options, std::string_view what, std::string_view why) {
  warn(options, fmt::format("{} is ignored: {}", what, why));
}

}  // namespace treadle::backend
