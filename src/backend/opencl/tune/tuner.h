// Choosing among a fused op's variants by timing them on the device.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "backend/opencl/compile/linker.h"
#include "backend/opencl/tune/variant.h"
#include "backend/settings.h"

namespace treadle::opencl {

struct TuningProblem {
  Candidates candidates;
  /// The simplest variant. No candidate wins unless it gives the same result.
  Variant plain;
  std::function<Kernels(const Variant&)> generate;
  std::vector<ir::ValueId> outputs;
  /// Whether sums in another order can change its outputs by much, as before a rounding.
  bool is_sensitive = false;
};

class Tuner {
 public:
  Tuner(std::shared_ptr<const Context> context, const DeviceInfo& device,
        const backend::Settings& settings);

  /// The best variant of each problem. The slowest problems are timed first, until the time that
  /// the setting allows is used up; for the others the estimate decides, and a later load goes on
  /// with them. On an architecture that is not tested, none is used before it has given the plain
  /// variant's result on this device.
  std::vector<Variant> decide(std::span<const TuningProblem> problems);

 private:
  struct Pending {
    const TuningProblem* problem;
    Hash key;
    std::vector<Variant> tried;
    double nanoseconds;  ///< Estimated, for all the fused ops that are alike.
    bool is_disturbed = false;
  };

  std::vector<Variant> variants_to_try(const TuningProblem& problem) const;
  std::optional<Variant> known_winner(Hash key, const TuningProblem& problem);
  void tune_all(std::vector<Pending> pending);
  void tune(std::span<Pending> round);
  /// The first listing and executable are those of the plain variant, and the rest those tried.
  void hold_trial(Pending& pending, std::span<const Listing> listings,
                  std::span<std::optional<Executable>> executables);
  void store_winners(std::span<const Pending> decided);
  std::vector<std::optional<Executable>> link_apart(std::span<const Listing> listings) const;

  Variant first_sound(const TuningProblem& problem, const Variant& best);
  bool is_sound(const TuningProblem& problem, const Variant& variant);
  Hash soundness_key(const TuningProblem& problem, Variant variant) const;
  void note_soundness(Hash key, bool is_sound);

  std::shared_ptr<const Context> context_;
  const DeviceInfo& device_;
  Tuning effort_;
  CachePointer cache_;
  decltype(Options::on_progress) on_progress_;
  double milliseconds_left_;
  std::map<Hash, Variant> winners_;
  std::map<Hash, bool> soundness_;
};

}  // namespace treadle::opencl
