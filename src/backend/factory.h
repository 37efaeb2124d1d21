// What a kind of backend tells the registry: its name, its devices and its options.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "backend/settings.h"
#include "backend/test_subject.h"

namespace treadle::backend {

// Typical figures for `low_power`; docs/planner.md states them.
inline constexpr double kWattsOfCore = 4;
inline constexpr double kWattsOfIntegratedDevice = 4;
inline constexpr double kWattsOfDiscreteDevice = 150;

/// A backend that a Session may use.
struct BackendEntry {
  std::shared_ptr<Backend> backend;  ///< Only the host's may be in two sets: it locks for itself.
  Settings settings = {};
  double watts = kWattsOfCore;  ///< What its device draws when it is busy.
  bool heeds_fp16 = false;
};

/// What the user has given one backend in Options::backend_options.
class OwnOptions {
 public:
  void add(OptionText text) { given_.push_back(text); }

  /// Declares an option that goes by these names, and calls `set` with each value given for it.
  void declare(std::initializer_list<std::string_view> names,
               const std::function<void(OptionText)>& set);

  /// Declares `fast_math` and `fp16`, which then override the Session's in `settings`.
  void declare_precision(Settings& settings);

  /// Throws if one was given that is not declared.
  void refuse_others(std::string_view backend) const;

 private:
  std::vector<OptionText> given_;
  std::vector<std::string_view> declared_;
};

class Factory {
 public:
  /// Makes the backend for one of the devices, and warns of options that have no effect on it.
  using Maker = std::function<BackendEntry(const Device&)>;

  Factory() = default;
  Factory(const Factory&) = delete;
  Factory& operator=(const Factory&) = delete;
  virtual ~Factory() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view arm_nn_name() const { return name(); }

  virtual std::vector<Device> devices() const = 0;
  /// False while `devices` would have to load drivers, which may take a second.
  virtual bool knows_devices() const { return true; }
  /// Whether a Session that names no backends may use it.
  virtual bool is_default(const Device& device) const { return device.why_left_out.empty(); }
  /// The first device that `matches`. Throws if there is none.
  virtual Device choose(std::string_view choice) const;

  /// Declares the backend's options, and throws if a value is wrong. That needs no device.
  /// `options` outlives the result.
  virtual Maker configure(const Options& options, OwnOptions& own) const = 0;

  /// For the device's self-test.
  virtual SubjectSource test_subjects(const Device& device) const;
};

/// `choice` is what follows the colon in a name such as "opencl:1": the device's number, a part of
/// its name or details, or empty for any.
bool matches(const Device& device, std::string_view choice);

}  // namespace treadle::backend
