#include "litert/settings.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>

#include "treadle/builder.h"
#include "treadle/devices.h"
#include "treadle/error.h"
#include "treadle/session.h"

namespace treadle::plugins::litert {
namespace {

constexpr std::string_view kNoFallback = "disable-tflite-runtime-fallback";

/// Arm NN's names for what treadle has too.
const std::map<std::string_view, std::string_view> kSynonyms = {
    {"cached-network-filepath", "GpuAcc.CachedNetworkFilePath"},
    {"enable-fast-math", "fast_math"},
    {"gpu-kernel-profiling-enabled", "GpuAcc.KernelProfilingEnabled"},
    {"gpu-tuning-file", "GpuAcc.TuningFile"},
    {"gpu-tuning-level", "GpuAcc.TuningLevel"},
    {"number-of-threads", "threads"},
    {"reduce-fp32-to-fp16", "fp16"},
    {"save-cached-network", "GpuAcc.SaveCachedNetwork"},
};

/// Arm NN's switches for what treadle does anyway, and for a log that it does not write.
const std::set<std::string_view> kNeedless = {"allow-expanded-dims", "infer-output-shape",
                                              "logging-severity", "memory-import"};

/// Those for Arm's own profiler, heuristics, plug-ins and debugging.
const std::set<std::string_view> kUnavailable = {
    "counter-capture-period",    "debug-data",
    "dynamic-backends-path",     "enable-external-profiling",
    "enable-internal-profiling", "file-only-external-profiling",
    "gpu-enable-profiling",      "gpu-mlgo-tuning-file",
    "incoming-capture-file",     "internal-profiling-detail",
    "outgoing-capture-file",     "profiling-file-format",
    "reduce-fp32-to-bf16",       "serialize-to-dot",
    "timeline-profiling"};

/// Each partition has a Session, and each Session would give the same warnings.
std::function<void(const std::string&)> warning_once() {
  struct Given {
    std::mutex mutex;
    std::set<std::string> messages;
  };
  return [given = std::make_shared<Given>()](const std::string& message) {
    const std::scoped_lock lock(given->mutex);
    if (!given->messages.insert(message).second) return;
    std::fprintf(stderr, "treadle: warning: %s\n", message.c_str());
  };
}

/// A switch of the delegate's own is read as the library reads its switches.
bool is_on(std::string_view name, std::string_view value) {
  try {
    Options scratch;
    scratch.set("fp16", value);
    return scratch.fp16;
  } catch (const Error& error) {
    throw Error(error.code(), std::string(name) + " should be true or false");
  }
}

/// Arm NN's list holds preferences: programs name GpuAcc first on machines without a GPU too.
void skip_absent_gpu(Options& options) {
  if (options.backends.size() < 2 || std::ranges::count(options.backends, "GpuAcc") == 0) return;
  const auto is_usable = [](const Device& device) {
    return device.backend == "opencl" && device.why_left_out.empty();
  };
  if (std::ranges::any_of(devices(), is_usable)) return;
  std::erase(options.backends, "GpuAcc");
  options.on_warning("the backend 'GpuAcc' is ignored: there is no OpenCL device");
}

/// Only a Session checks all options. Later on, a wrong one would pass for a model that treadle
/// cannot take. Its free axis keeps this one from compiling anything.
void check_options(Options options) {
  if (options.backends.empty()) options.backends = {"cpu"};
  options.on_warning = [](const std::string&) {};
  Builder builder;
  builder.output("y", builder.input("x", DataType::float32, {1}));
  const Session session(builder.finish().with_input_shapes({{"x", {Dimension{}}}}), options);
}

}  // namespace

Settings read_settings(const std::map<std::string, std::string>& given) {
  Settings settings{Options::from_environment()};
  Options& options = settings.options;
  options.on_warning = warning_once();
  if (given.contains("cached-network-filepath")) {
    options.set(kSynonyms.at("save-cached-network"), "false");  // Arm NN's default.
  }
  for (const auto& [name, value] : given) {
    if (name == kNoFallback) {
      settings.may_leave_nodes = !is_on(name, value);
    } else if (kUnavailable.contains(name)) {
      options.on_warning("the option '" + name + "' is ignored: treadle has nothing like it");
    } else if (!kNeedless.contains(name)) {
      options.set(kSynonyms.contains(name) ? kSynonyms.at(name) : name, value);
    }
  }
  skip_absent_gpu(options);
  check_options(options);
  return settings;
}

}  // namespace treadle::plugins::litert
