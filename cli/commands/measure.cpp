#include "commands/measure.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "formats/file_kinds.h"
#include "progress_bar.h"
#include "stopwatch.h"
#include "support/final_execution.h"
#include "tensors/input_files.h"
#include "tensors/random_inputs.h"
#include "treadle/session.h"

namespace treadle::cli {
namespace {

// Clocks, caches and thread pools take some time to settle.
constexpr double kWarmUpMs = 100;

// Without --runs, timing goes on until both of these are reached.
constexpr double kDefaultDurationMs = 2000;
constexpr double kMinDefaultRuns = 5;

constexpr std::size_t kMaxProfiledRuns = 15;

// Interpolates between the two nearest values, as NumPy does.
double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - std::floor(position));
}

std::vector<double> time_runs(Execution& execution, std::optional<int> runs) {
  for (const Stopwatch warm_up; warm_up.milliseconds() < kWarmUpMs;) execution.run();

  std::vector<double> times;
  const auto fraction_done = [&, total = Stopwatch()] {
    const auto count = static_cast<double>(times.size());
    if (runs) return count / *runs;
    return std::min(count / kMinDefaultRuns, total.milliseconds() / kDefaultDurationMs);
  };
  for (ProgressBar progress("timing"); fraction_done() < 1; progress.show(fraction_done())) {
    const Stopwatch one_run;
    execution.run();
    times.push_back(one_run.milliseconds());
  }
  return times;
}

std::vector<KernelTime> median_profile(const Session& session, const NamedTensors& inputs,
                                       std::size_t runs) {
  std::vector<std::vector<KernelTime>> profiles(runs);
  for (auto& profile : profiles) {
    session.reset_state();  // Else the runs might take different ways through the model.
    profile = session.profile(inputs);
  }
  // Random numbers can still lead some of them elsewhere.
  std::erase_if(profiles, [count = profiles.front().size()](const auto& profile) {
    return profile.size() != count;
  });

  std::vector<KernelTime> kernels = profiles.front();
  for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    std::vector<double> times;
    times.reserve(profiles.size());
    for (const auto& profile : profiles) times.push_back(profile[kernel].milliseconds);
    kernels[kernel].milliseconds = quantile(times, 0.5);
  }
  return kernels;
}

std::vector<std::string> device_names(const Plan& plan) {
  std::vector<std::string> names;
  for (const Plan::Step& step : plan.steps) {
    if (std::ranges::count(names, step.device) == 0) names.push_back(step.device);
  }
  return names;
}

// getrusage would not do: its figure survives exec, so it can be that of the parent process.
double peak_memory_mb() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

}  // namespace

Measurements measure(const BenchCommand& command) {
  const Stopwatch reading;
  const Model model = Model::load(command.model);
  const double reading_ms = reading.milliseconds();

  OverwriteGuard guard(command.model);
  guard.add_inputs(input_paths(command.inputs, model.inputs()));
  if (command.trace) guard.add_output("--trace", *command.trace, kTraceFile);
  guard.add_caches(command.options);

  NamedTensors inputs = read_inputs(command.inputs, model.inputs(), command.media);
  add_random_inputs(inputs, model.inputs(), command.shapes);

  const Stopwatch starting;
  const Session session(model, command.options);
  Execution execution = final_execution(session, inputs);
  execution.run();
  const double load_ms = reading_ms + starting.milliseconds();

  const std::vector<double> times = time_runs(execution, command.runs);
  Measurements measurements = {.devices = device_names(session.plan()),
                               .load_ms = load_ms,
                               .runs = times.size(),
                               .median_ms = quantile(times, 0.5),
                               .p90_ms = quantile(times, 0.9),
                               .peak_memory_mb = peak_memory_mb()};
  if (command.profile) {
    measurements.kernels =
        median_profile(session, inputs, std::min(times.size(), kMaxProfiledRuns));
  }
  if (command.trace) {
    session.profile(inputs);  // The first such run makes queues and scratch memory.
    measurements.trace = session.profile(inputs);
  }
  return measurements;
}

}  // namespace treadle::cli
