#include "backend/settings.h"

#include <algorithm>
#include <array>
#include <climits>
#include <tuple>
#include <vector>

#include "base/parse.h"

namespace treadle::backend {
namespace {

/// More threads than this can only be a mistake.
constexpr int kMostThreads = 1024;

/// The settings, and where the caches are to be, before they are opened.
struct Draft : Settings {
  std::filesystem::path cache_file;
  std::filesystem::path tuning_file;
  int cache_descriptor = -1;
  bool may_save = true;
};

struct BackendOption {
  std::string_view backends;
  std::string_view name;
  void (*apply)(Draft&, OptionText);
};

void set_fast_math(Draft& draft, OptionText text) { draft.fast_math = text.flag(); }

void set_threads(Draft& draft, OptionText text) {
  draft.threads = static_cast<int>(text.integer(0, kMostThreads));
}

void set_tuning(Draft& draft, OptionText text) {
  draft.tuning = static_cast<Tuning>(text.choice({"none", "quick", "full"}));
}

/// Arm NN's levels are none, rapid, normal and exhaustive.
void set_tuning_level(Draft& draft, OptionText text) {
  constexpr std::array kLevels = {Tuning::none, Tuning::quick, Tuning::quick, Tuning::full};
  draft.tuning = kLevels.at(text.integer(0, 3));
}

void set_descriptor(Draft& draft, OptionText text) {
  draft.cache_descriptor = static_cast<int>(text.integer(-1, INT_MAX));
}

/// Names in CamelCase are Arm NN's.
const auto kOptions = std::to_array<BackendOption>({
    {"opencl cpu", "fast_math", set_fast_math},
    {"opencl", "fp16", [](Draft& draft, OptionText text) { draft.fp16 = text.flag(); }},
    {"opencl", "tuning", set_tuning},
    {"cpu", "threads", set_threads},
    {"opencl cpu reference", "watts",
     [](Draft& draft, OptionText text) { draft.watts = text.positive_number(); }},
    {"opencl cpu", "FastMathEnabled", set_fast_math},
    {"cpu", "NumberOfThreads", set_threads},
    {"opencl", "SaveCachedNetwork",
     [](Draft& draft, OptionText text) { draft.may_save = text.flag(); }},
    {"opencl", "CachedNetworkFilePath",
     [](Draft& draft, OptionText text) { draft.cache_file = text.value; }},
    {"opencl", "CachedFileDescriptor", set_descriptor},
    {"opencl", "TuningLevel", set_tuning_level},
    {"opencl", "TuningFile", [](Draft& draft, OptionText text) { draft.tuning_file = text.value; }},
    // Any run can be profiled, so there is nothing to enable.
    {"opencl", "KernelProfilingEnabled", [](Draft&, OptionText text) { text.flag(); }},
});

void apply(std::string_view backend, OptionText text, Draft& draft) {
  std::vector<std::string_view> known;
  for (const BackendOption& option : kOptions) {
    if (option.backends.find(backend) == std::string_view::npos) continue;
    if (option.name == text.name) return option.apply(draft, text);
    known.push_back(option.name);
  }
  fail_unknown(std::string(backend) + " option", text.name, known);
}

CachePointer open_cache(const Draft& draft, const Options& options) {
  if (draft.cache_descriptor >= 0) return descriptor_cache(draft.cache_descriptor, draft.may_save);
  if (!draft.cache_file.empty()) return file_cache(draft.cache_file, draft.may_save);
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
  Draft draft{{.fast_math = options.fast_math,
               .fp16 = options.fp16,
               .lets_threads_sleep = options.preference == Preference::low_power,
               .tuning = options.tuning},
              options.cache_file,
              {}};
  set_threads(draft, {"threads", std::to_string(options.threads)});
  for (const auto& [addressee, values] : options.backend_options) {
    const BackendName name = BackendName::parse(addressee);
    if (name.backend != backend || !addresses(name)) continue;
    for (const auto& [option, value] : values) apply(backend, {option, value}, draft);
  }
  if (options.cache) {
    draft.kernel_cache = open_cache(draft, options);
    draft.measurement_cache =
        draft.tuning_file.empty() ? draft.kernel_cache : file_cache(draft.tuning_file, true);
  }
  return std::move(static_cast<Settings&>(draft));
}

}  // namespace treadle::backend
