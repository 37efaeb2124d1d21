#include "backend/settings.h"

#include <algorithm>
#include <array>
#include <climits>
#include <vector>

#include "core/error.h"
#include "core/parse.h"
#include "platform/cpu_info.h"
#include "platform/process.h"
#include "printable.h"

namespace treadle::backend {
namespace {

/// More threads than this can only be a mistake.
constexpr int kMaxThreads = 1024;

/// The settings, and where the caches are to be, before they are opened.
struct PendingSettings : Settings {
  std::filesystem::path cache_file;
  std::filesystem::path tuning_file;
  int cache_descriptor = -1;
  bool may_save = true;
  bool asks_for_profiling = false;
};

struct BackendOption {
  std::string_view backends;
  std::string_view name;
  void (*apply)(PendingSettings&, OptionText);
};

void set_fast_math(PendingSettings& pending, OptionText text) { pending.fast_math = text.flag(); }

void set_threads(PendingSettings& pending, OptionText text) {
  pending.threads = static_cast<int>(text.integer(0, kMaxThreads));
}

void set_tuning(PendingSettings& pending, OptionText text) {
  pending.tuning = static_cast<Tuning>(text.choice({"none", "quick", "full"}));
}

/// Arm NN's levels are none, rapid, normal and exhaustive.
void set_tuning_level(PendingSettings& pending, OptionText text) {
  constexpr std::array kLevels = {Tuning::none, Tuning::quick, Tuning::quick, Tuning::full};
  pending.tuning = kLevels.at(text.integer(0, 3));
}

void set_descriptor(PendingSettings& pending, OptionText text) {
  pending.cache_descriptor = static_cast<int>(text.integer(-1, INT_MAX));
}

/// Names in CamelCase are Arm NN's.
const auto kOptions = std::to_array<BackendOption>({
    {"opencl cpu", "fast_math", set_fast_math},
    {"opencl cpu", "fp16",
     [](PendingSettings& pending, OptionText text) { pending.fp16 = text.flag(); }},
    {"opencl", "tuning", set_tuning},
    {"cpu", "threads", set_threads},
    {"opencl cpu reference", "watts",
     [](PendingSettings& pending, OptionText text) { pending.watts = text.positive_number(); }},
    {"opencl cpu", "FastMathEnabled", set_fast_math},
    {"cpu", "NumberOfThreads", set_threads},
    {"opencl", "SaveCachedNetwork",
     [](PendingSettings& pending, OptionText text) { pending.may_save = text.flag(); }},
    {"opencl", "CachedNetworkFilePath",
     [](PendingSettings& pending, OptionText text) { pending.cache_file = text.value; }},
    {"opencl", "CachedFileDescriptor", set_descriptor},
    {"opencl", "TuningLevel", set_tuning_level},
    {"opencl", "TuningFile",
     [](PendingSettings& pending, OptionText text) { pending.tuning_file = text.value; }},
    {"opencl", "KernelProfilingEnabled",
     [](PendingSettings& pending, OptionText text) { pending.asks_for_profiling = text.flag(); }},
});

void apply(std::string_view backend, OptionText text, PendingSettings& pending) {
  std::vector<std::string_view> known;
  for (const BackendOption& option : kOptions) {
    if (option.backends.find(backend) == std::string_view::npos) continue;
    if (option.name == text.name) return option.apply(pending, text);
    known.push_back(option.name);
  }
  fail_unknown(std::string(backend) + " option", text.name, known);
}

void warn_ignored(const Options& options, std::string_view what, std::string_view why) {
  warn(options, fmt::format("{} is ignored: {}", what, why));
}

bool is_usable(const std::filesystem::path& cache_file) {
  return !cache_file.empty() && may_hold_cache(cache_file);
}

/// `place` is a path or a descriptor.
void check_cache(const Options& options, std::string_view what, const auto& place) {
  if (!options.cache) {
    warn_ignored(options, what, "the cache is turned off");
  } else if (!may_hold_cache(place)) {
    warn_ignored(options, what, "it is not a cache of treadle's, so it is left as it is");
  }
}

void check_cache_file(const Options& options, std::string_view name,
                      const std::filesystem::path& path) {
  if (!path.empty()) check_cache(options, fmt::format("{} '{}'", name, path.string()), path);
}

/// Warns of each of one backend's own options that has no effect.
void check_backend_options(const PendingSettings& pending, const Options& options) {
  if (pending.cache_file != options.cache_file) {
    check_cache_file(options, "CachedNetworkFilePath", pending.cache_file);
  }
  check_cache_file(options, "TuningFile", pending.tuning_file);
  if (pending.cache_descriptor >= 0) {
    check_cache(options, "CachedFileDescriptor", pending.cache_descriptor);
  }
  if (options.cache && may_hold_cache(pending.cache_descriptor) && is_usable(pending.cache_file)) {
    warn_ignored(options, fmt::format("the cache file '{}'", pending.cache_file.string()),
                 "CachedFileDescriptor is given too");
  }
  if (pending.watts && options.preference != Preference::low_power) {
    warn_ignored(options, "watts", "the preference is not low_power");
  }
  if (pending.asks_for_profiling) {
    warn_ignored(options, "KernelProfilingEnabled", "any run can be profiled without it");
  }
}

CachePointer open_cache(const PendingSettings& pending, const Options& options) {
  if (may_hold_cache(pending.cache_descriptor)) {
    return descriptor_cache(pending.cache_descriptor, pending.may_save);
  }
  if (is_usable(pending.cache_file)) return file_cache(pending.cache_file, pending.may_save);
  const auto folder = options.cache_dir.empty() ? default_cache_folder() : options.cache_dir;
  return folder.empty() ? std::make_shared<Cache>() : folder_cache(folder);
}

}  // namespace

BackendName BackendName::parse(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"opencl", "cpu", "reference"};
  constexpr std::array<std::string_view, 3> kArmNames = {"GpuAcc", "CpuAcc", "CpuRef"};
  constexpr std::string_view kDevicePrefix = "opencl:";
  if (name.starts_with(kDevicePrefix)) {
    return {kNames[0], std::string(name.substr(kDevicePrefix.size()))};
  }
  for (size_t index = 0; index < kNames.size(); ++index) {
    if (name == kNames[index] || name == kArmNames[index]) return {kNames[index], ""};
  }
  fail_unknown("backend", name, kNames);
}

Settings settings_for(std::string_view backend, const Options& options,
                      const std::function<bool(const BackendName&)>& addresses) {
  PendingSettings pending{{.fast_math = options.fast_math,
                           .fp16 = options.fp16,
                           .lets_threads_sleep = options.preference == Preference::low_power,
                           .tuning = options.tuning,
                           .on_progress = options.on_progress},
                          options.cache_file,
                          {}};
  set_threads(pending, {"threads", std::to_string(options.threads)});
  for (const auto& [addressee, values] : options.backend_options) {
    const BackendName name = BackendName::parse(addressee);
    if (name.backend != backend || !addresses(name)) continue;
    for (const auto& [option, value] : values) apply(backend, {option, value}, pending);
  }
  check_backend_options(pending, options);
  if (backend == "cpu" && pending.fp16 && !options.fp16 && !cpu_info().has_neon_halves) {
    warn_ignored(options, "the option 'cpu.fp16'", "this processor has no half arithmetic");
  }
  if (options.cache) {
    pending.kernel_cache = open_cache(pending, options);
    pending.measurement_cache = is_usable(pending.tuning_file)
                                    ? file_cache(pending.tuning_file, true)
                                    : pending.kernel_cache;
  }
  return std::move(static_cast<Settings&>(pending));
}

void check_names_and_values(const Options& options) {
  for (const std::string& name : options.backends) BackendName::parse(name);
  PendingSettings unused;
  set_threads(unused, {"threads", std::to_string(options.threads)});
  for (const auto& [addressee, values] : options.backend_options) {
    const std::string_view backend = BackendName::parse(addressee).backend;
    for (const auto& [option, value] : values) apply(backend, {option, value}, unused);
  }
}

void warn_of_unused_options(const Options& options,
                            const std::function<bool(const BackendName&)>& is_in_use) {
  for (const auto& [addressee, values] : options.backend_options) {
    if (is_in_use(BackendName::parse(addressee))) continue;
    for (const auto& [name, value] : values) {
      warn_ignored(options, fmt::format("the option '{}.{}'", addressee, name),
                   fmt::format("{} is not in use", addressee));
    }
  }
  const bool uses_halves = is_in_use(BackendName::parse("opencl")) ||
                           (is_in_use(BackendName::parse("cpu")) && cpu_info().has_neon_halves);
  if (options.fp16 && !uses_halves) {
    warn_ignored(options, "fp16", "no OpenCL device is in use, nor a CPU with half arithmetic");
  }
  check_cache_file(options, "cache_file", options.cache_file);
  if (!options.cache_dir.empty() && (!options.cache || is_usable(options.cache_file))) {
    warn_ignored(options, "cache_dir",
                 options.cache ? "cache_file is given too" : "the cache is turned off");
  }
}

bool has_opencl_options(const Options& options) {
  return options.fp16 || std::ranges::any_of(options.backend_options, [](const auto& entry) {
           return BackendName::parse(entry.first).backend == "opencl";
         });
}

void warn(const Options& options, std::string_view message) {
  const std::string text = printable(message, Newlines::keep);
  if (options.on_warning) return options.on_warning(text);
  write_to_standard_error(fmt::format("treadle: warning: {}\n", text));
}

}  // namespace treadle::backend
