#include "backend/opencl/tune/tuner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "backend/opencl/tune/trial.h"
#include "core/guard.h"
#include "core/run_control.h"
#include "platform/cores.h"
#include "platform/threads/background.h"
#include "stopwatch.h"

namespace treadle::opencl {
namespace {

constexpr double kQuickMilliseconds = 2000;
/// A worker builds on fewer cores, and waits for its turns. It is to get about as far.
constexpr double kBackgroundSlowness = 2;
constexpr size_t kQuickVariants = 4;
constexpr size_t kFullVariants = 16;

/// Quick tuning leaves alone what is expected to take less than a launch does.
constexpr double kMinQuickNanoseconds = 1500;

/// Less than this is noise, and the estimate's choice then stands.
constexpr double kMinGain = 1.03;

/// An estimate is not wrong by more than this.
constexpr double kHopelessRatio = 4;

/// What a variant's first kernel is, whatever the sizes of its tiles.
auto kind_of(const Variant& variant) {
  const bool is_direct = variant.tiling.staged_k == 0 && variant.tiling.tile_rows > 1;
  return std::tuple(variant.method, variant.is_fused, variant.arithmetic, is_direct,
                    variant.tiling.uses_subgroups, variant.strip);
}

/// Where the cache keeps what that effort has found for a tuning problem.
Hash winner_key(Hash problem, Tuning effort) {
  return hash_of(Hash{static_cast<size_t>(effort)}, problem);
}

/// Reports the end too, however tuning ends.
class ProgressReport {
 public:
  explicit ProgressReport(const decltype(Options::on_progress)& callback) : callback_(callback) {}
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport() { report(1); }

  void report(double fraction) const {
    if (callback_) callback_("tuning", fraction);
  }

 private:
  const decltype(Options::on_progress)& callback_;
};

}  // namespace

// Kernels for the CPU take long to build, and `cpu` is the faster there in any case.
Tuner::Tuner(std::shared_ptr<const Context> context, const DeviceInfo& device,
             const backend::Settings& settings)
    : context_(std::move(context)),
      device_(device),
      effort_(settings.tuning == Tuning::quick && device.description.kind == "cpu"
                  ? Tuning::none
                  : settings.tuning),
      cache_(settings.measurement_cache),
      on_progress_(settings.on_progress),
      milliseconds_left_(effort_ == Tuning::full ? INFINITY : kQuickMilliseconds) {}

std::vector<Variant> Tuner::decide(std::span<const TuningProblem> problems) {
  std::vector<Hash> keys(problems.size());
  std::vector<Pending> pending;
  for (size_t index = 0; index < problems.size(); ++index) {
    const TuningProblem& problem = problems[index];
    if (problem.candidates.size() < 2) continue;
    Hash& key = keys[index] = device_.identity();
    for (const Kernel& kernel : problem.generate(problem.candidates[0].variant)) {
      key = hash_of(fingerprint(kernel), key);
    }
    key = hash_of(Hash{problem.candidates.size()}, key);  // Options add to them.
    const double time = problem.candidates[0].nanoseconds;
    const auto twin = std::ranges::find(pending, key, &Pending::key);
    if (twin != pending.end()) twin->nanoseconds += time;
    if (winners_.contains(key)) continue;
    const std::optional<Variant> known = known_winner(key, problem);
    winners_[key] = known.value_or(problem.candidates[0].variant);
    std::vector<Variant> tried = variants_to_try(problem);
    if (!known && tried.size() > 1) pending.push_back({&problem, key, std::move(tried), time});
  }
  if (!pending.empty()) tune_all(std::move(pending));

  std::vector<Variant> winners;
  for (size_t index = 0; index < problems.size(); ++index) {
    const Candidates& candidates = problems[index].candidates;
    const Variant best = candidates.size() < 2 ? candidates[0].variant : winners_.at(keys[index]);
    winners.push_back(first_sound(problems[index], best));
  }
  return winners;
}

Variant Tuner::first_sound(const TuningProblem& problem, const Variant& best) {
  if (is_sound(problem, best)) return best;
  for (const Candidate& candidate :
       std::span(problem.candidates).first(std::min(problem.candidates.size(), kFullVariants))) {
    if (is_sound(problem, candidate.variant)) return candidate.variant;
  }
  return problem.plain;
}

/// It tells kernels with copies or images from those without. Sizes are left out, or each layer
/// would need a trial of its own. A sound variant can fail the trial of a sensitive problem, so
/// that verdict does not hold for other problems.
Hash Tuner::soundness_key(const TuningProblem& problem, Variant variant) const {
  Hash templates;
  for (const Kernel& kernel : problem.generate(variant)) {
    Integers form = {kernel.groups[2].hint() > 1 ? 1 : 0, problem.is_sensitive ? 1 : 0};
    for (int64_t index = 0; const BufferParameter& buffer : kernel.buffers) {
      if (buffer.locations[0].is_image) form.push_back(index);
      ++index;
    }
    templates = hash_of(fingerprint({.templates = kernel.templates}), templates);
    templates = hash_of_numbers(form, templates);
  }
  variant.tiling.split_k = std::min(variant.tiling.split_k, 2);
  return hash_of({reinterpret_cast<const char*>(&variant), sizeof(variant)},
                 hash_of(templates, device_.identity()));
}

bool Tuner::is_sound(const TuningProblem& problem, const Variant& variant) {
  if (device_.traits.architecture->is_tested || !device_.hides_faults || variant == problem.plain ||
      variant == Variant()) {
    return true;
  }
  const Hash key = soundness_key(problem, variant);
  if (const auto known = soundness_.find(key); known != soundness_.end()) return known->second;
  if (const auto stored = cache_->find_value<std::uint8_t>(key))
    return soundness_[key] = *stored != 0;

  const std::array listings = {trial_listing(problem.generate(problem.plain), problem.outputs),
                               trial_listing(problem.generate(variant), problem.outputs)};
  auto executables = link_apart(listings);
  check_interrupt();
  bool agrees = false;
  const auto compare = [&] {
    if (!executables[1]) return;
    Trial trial(context_, Hardware::devices, listings[0], std::move(*executables[0]));
    agrees = std::isfinite(
        trial.milliseconds(listings[1], std::move(*executables[1]), variant.is_exact()));
  };
  // Unless the plain variant runs, nothing speaks for this one, or against it on another day.
  if (!executables[0] || !attempt(compare)) return soundness_[key] = false;
  note_soundness(key, agrees);
  cache_->flush();
  return agrees;
}

void Tuner::note_soundness(Hash key, bool is_sound) {
  soundness_[key] = is_sound;
  cache_->store_value<std::uint8_t>(key, is_sound ? 1 : 0);
}

/// With a linker of its own, no loser stays in memory or in the cache.
std::vector<std::optional<Executable>> Tuner::link_apart(std::span<const Listing> listings) const {
  return Linker(*context_, device_, std::make_shared<Cache>())
      .link(listings, device_.traits, OnFailure::leave_out);
}

/// The best of each kind, and then the best of the rest that differ in more than their split-K.
std::vector<Variant> Tuner::variants_to_try(const TuningProblem& problem) const {
  const double best = problem.candidates[0].nanoseconds;
  if (effort_ == Tuning::none || (effort_ == Tuning::quick && best < kMinQuickNanoseconds))
    return {};
  const size_t most = effort_ == Tuning::full ? kFullVariants : kQuickVariants;
  std::vector<Variant> tried;
  const auto admit = [&](const auto& are_alike) {
    for (const Candidate& candidate : problem.candidates) {
      if (tried.size() == most || candidate.nanoseconds > best * kHopelessRatio) return;
      const auto is_like_it = [&](const Variant& other) {
        return are_alike(other, candidate.variant);
      };
      if (std::ranges::none_of(tried, is_like_it)) tried.push_back(candidate.variant);
    }
  };
  admit([](const Variant& one, const Variant& other) { return kind_of(one) == kind_of(other); });
  admit([](Variant one, const Variant& other) {
    one.tiling.split_k = other.tiling.split_k;
    return one == other;
  });
  admit(std::equal_to{});
  return tried;
}

/// Any effort takes over what a greater one has found.
std::optional<Variant> Tuner::known_winner(Hash key, const TuningProblem& problem) {
  for (const Tuning effort : {Tuning::full, Tuning::quick}) {
    if (effort < effort_) break;
    const auto winner = cache_->find_value<Variant>(winner_key(key, effort));
    if (winner && (*winner == problem.plain ||
                   std::ranges::count(problem.candidates, *winner, &Candidate::variant) > 0)) {
      return winner;
    }
  }
  return std::nullopt;
}

void Tuner::tune_all(std::vector<Pending> pending) {
  std::ranges::stable_sort(pending, std::greater{}, &Pending::nanoseconds);
  const ProgressReport progress(on_progress_);
  // Several at a time keep all cores building, but some drivers build only one thing at a time.
  size_t count = 1;
  size_t first = 0;
  while (first < pending.size() && milliseconds_left_ > 0) {
    check_interrupt();
    progress.report(static_cast<double>(first) / static_cast<double>(pending.size()));
    const Stopwatch stopwatch;
    count = std::min(count, pending.size() - first);
    tune(std::span(pending).subspan(first, count));
    store_winners(std::span(pending).subspan(first, count));
    first += count;
    const double spent =
        stopwatch.milliseconds() / (is_background_thread() ? kBackgroundSlowness : 1);
    milliseconds_left_ -= spent;
    const double affordable = milliseconds_left_ / spent * static_cast<double>(count);
    count = static_cast<size_t>(std::clamp<double>(affordable, 1, usable_cores()));
  }
}

void Tuner::store_winners(std::span<const Pending> decided) {
  for (const Pending& each : decided) {
    if (!each.is_disturbed)
      cache_->store_value(winner_key(each.key, effort_), winners_.at(each.key));
  }
  cache_->flush();
}

void Tuner::tune(std::span<Pending> round) {
  std::vector<Listing> listings;
  for (const Pending& each : round) {
    const TuningProblem& problem = *each.problem;
    listings.push_back(trial_listing(problem.generate(problem.plain), problem.outputs));
    for (const Variant& variant : each.tried) {
      listings.push_back(trial_listing(problem.generate(variant), problem.outputs));
    }
  }
  auto executables = link_apart(listings);

  size_t next = 0;
  for (Pending& each : round) {
    const size_t plain = std::exchange(next, next + 1 + each.tried.size());
    if (!executables[plain]) continue;
    hold_trial(each, std::span(listings).subspan(plain), std::span(executables).subspan(plain));
  }
}

void Tuner::hold_trial(Pending& pending, std::span<const Listing> listings,
                       std::span<std::optional<Executable>> executables) {
  // A device's own clock times its kernels, so runs on the CPU matter only if they share its
  // memory.
  const Hardware hardware = device_.traits.shares_host_memory ? Hardware::all : Hardware::devices;
  Variant fastest = pending.problem->plain;
  std::optional<Variant> first_correct;
  const auto time_all = [&] {
    Trial trial(context_, hardware, listings[0], std::move(*executables[0]));
    double least = trial.plain_milliseconds();
    for (size_t index = 1; index <= pending.tried.size(); ++index) {
      if (!executables[index]) continue;
      const Variant& variant = pending.tried[index - 1];
      const double time =
          trial.milliseconds(listings[index], std::move(*executables[index]), variant.is_exact());
      if (!std::isfinite(time)) continue;
      if (!first_correct) first_correct = variant;
      if (!device_.traits.architecture->is_tested) {
        note_soundness(soundness_key(*pending.problem, variant), true);
      }
      if (time * kMinGain < least) {
        least = time;
        fastest = variant;
      }
    }
  };
  // The driver may refuse the plain variant's work-groups. The estimate's choice then stands.
  bool has_run = false;
  pending.is_disturbed = !is_undisturbed([&] { has_run = attempt(time_all); });
  if (!has_run) return;
  winners_[pending.key] = pending.is_disturbed ? first_correct.value_or(fastest) : fastest;
}

}  // namespace treadle::opencl
