// The name, the devices and the options of the `opencl` backend. Options in CamelCase are Arm NN's.
#include <array>
#include <climits>

#include "backend/opencl/driver/fork_guard.h"
#include "backend/opencl/opencl_backend.h"
#include "backend/opencl/variant_subjects.h"

namespace treadle::opencl {
namespace {

using backend::Settings;

/// Where Arm NN's options want the caches.
struct CachePlaces {
  std::filesystem::path file;
  std::filesystem::path tuning_file = {};
  int descriptor = -1;
  bool may_save = true;

  void declare(backend::OwnOptions& own) {
    own.declare({"SaveCachedNetwork"}, [&](OptionText text) { may_save = text.flag(); });
    own.declare({"CachedNetworkFilePath"}, [&](OptionText text) { file = text.value; });
    own.declare({"CachedFileDescriptor"},
                [&](OptionText text) { descriptor = static_cast<int>(text.integer(-1, INT_MAX)); });
    own.declare({"TuningFile"}, [&](OptionText text) { tuning_file = text.value; });
  }

  void warn_of_unused(const Options& options) const {
    if (file != options.cache_file) {
      backend::check_cache_file(options, "CachedNetworkFilePath", file);
    }
    backend::check_cache_file(options, "TuningFile", tuning_file);
    if (descriptor < 0) return;
    backend::check_cache_place(options, "CachedFileDescriptor", may_hold_cache(descriptor));
    if (options.cache && may_hold_cache(descriptor) && backend::is_cache_file(file)) {
      backend::warn_ignored(options, fmt::format("the cache file '{}'", file.string()),
                            "CachedFileDescriptor is given too");
    }
  }

  Settings open(Settings settings, const Options& options) const {
    if (!options.cache) return settings;
    if (may_hold_cache(descriptor)) {
      settings.kernel_cache = settings.measurement_cache = descriptor_cache(descriptor, may_save);
    } else {
      settings = with_cache(settings, options, file, may_save);
    }
    if (backend::is_cache_file(tuning_file)) {
      settings.measurement_cache = file_cache(tuning_file, true);
    }
    return settings;
  }
};

void declare_settings(backend::OwnOptions& own, Settings& settings) {
  own.declare_precision(settings);
  own.declare({"TuningLevel"}, [&](OptionText text) {
    // Arm NN's levels are none, rapid, normal and exhaustive.
    constexpr std::array kLevels = {Tuning::none, Tuning::quick, Tuning::quick, Tuning::full};
    settings.tuning = kLevels.at(text.integer(0, 3));
  });
  own.declare({"tuning"}, [&](OptionText text) {
    settings.tuning = static_cast<Tuning>(text.choice({"none", "quick", "full"}));
  });
}

const DeviceInfo& info_of(const Device& device) {
  return *std::ranges::find(all_devices(), device.id,
                            [](const DeviceInfo& info) { return info.description.id; });
}

double typical_watts(const DeviceInfo& device) {
  if (device.description.kind == "cpu") {
    return backend::kWattsOfCore * static_cast<double>(device.traits.compute_units);
  }
  return device.traits.shares_host_memory ? backend::kWattsOfIntegratedDevice
                                          : backend::kWattsOfDiscreteDevice;
}

class OpenClFactory final : public backend::Factory {
 public:
  std::string_view name() const override { return "opencl"; }
  std::string_view arm_nn_name() const override { return "GpuAcc"; }

  std::vector<Device> devices() const override {
    std::vector<Device> list;
    for (const DeviceInfo& device : all_devices()) list.push_back(device.description);
    return list;
  }

  bool knows_devices() const override { return are_devices_known(); }

  /// A device that is the CPU would only be a slower host.
  bool is_default(const Device& device) const override {
    return device.kind != "cpu" && device.why_left_out.empty();
  }

  Device choose(std::string_view choice) const override {
    if (all_devices().empty()) {
      if (!are_devices_known()) require_not_forked();
      fail(ErrorCode::device, "there is no OpenCL device; install the GPU's driver, or use 'cpu'");
    }
    Device device = Factory::choose(choice);
    if (info_of(device).is_usable) return device;
    fail(ErrorCode::device, "{} ({}) cannot be used: {}", device.id, device.name,
         device.why_left_out);
  }

  Maker configure(const Options& options, backend::OwnOptions& own) const override {
    Settings settings = backend::settings_of(options);
    declare_settings(own, settings);
    CachePlaces places{options.cache_file};
    places.declare(own);
    bool asks_for_profiling = false;
    own.declare({"KernelProfilingEnabled"},
                [&](OptionText text) { asks_for_profiling = text.flag(); });
    return [=, &options](const Device& device) -> backend::BackendEntry {
      places.warn_of_unused(options);
      if (asks_for_profiling) {
        backend::warn_ignored(options, "KernelProfilingEnabled",
                              "any run can be profiled without it");
      }
      const Settings opened = places.open(settings, options);
      const DeviceInfo& info = info_of(device);
      return {create_backend(info, opened), opened, typical_watts(info), /*heeds_fp16=*/true};
    };
  }

  backend::SubjectSource test_subjects(const Device& device) const override {
    return VariantSubjects(info_of(device));
  }
};

}  // namespace

const backend::Factory& factory() {
  static const OpenClFactory instance;
  return instance;
}

}  // namespace treadle::opencl
