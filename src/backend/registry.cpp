#include "backend/registry.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/external/library.h"
#include "backend/opencl/opencl_backend.h"
#include "backend/reference/reference_backend.h"
#include "core/guard.h"

namespace treadle::backend {
namespace {

/// A backend's name as the user wrote it, such as "opencl:nvidia" or Arm NN's "GpuAcc".
struct BackendName {
  const Factory& factory;
  std::string_view choice;  ///< What follows the colon.

  bool stands_for(const Device& device) const {
    return device.backend == factory.name() && matches(device, choice);
  }
};

/// The planner multiplies times by it, and would take an infinite cost for a node's refusal.
double watts_of(OptionText text) {
  constexpr double kMaxWatts = 1e6;
  const double watts = text.positive_number();
  if (watts > kMaxWatts) text.refuse("at most a million");
  return watts;
}

class Registry {
 public:
  explicit Registry(const Options& options) : options_(options) {
    for (const std::filesystem::path& path : options.backend_libraries) add_library(path);
  }

  /// Throws if there is no such backend.
  BackendName parse(std::string_view name) const {
    const size_t colon = std::min(name.find(':'), name.size());
    std::vector<std::string_view> known;
    for (const Factory* factory : factories_) {
      if (name == factory->arm_nn_name()) return {*factory, ""};
      if (name.substr(0, colon) == factory->name()) {
        return {*factory, name.substr(std::min(colon + 1, name.size()))};
      }
      known.push_back(factory->name());
    }
    fail_unknown("backend", name, known);
  }

  std::vector<Device> all_devices() const {
    return devices_where([](const Factory&, const Device&) { return true; });
  }

  std::vector<Device> default_devices() const { return devices_where(&Factory::is_default); }

  std::vector<Device> chosen_devices() const {
    if (options_.backends.empty()) return default_devices();
    std::vector<Device> list;
    for (const std::string& text : options_.backends) {
      const BackendName name = parse(text);
      Device device = name.factory.choose(name.choice);
      if (std::ranges::count(list, device.id, &Device::id) == 0) list.push_back(std::move(device));
    }
    return list;
  }

  bool knows_devices() const { return std::ranges::all_of(factories_, &Factory::knows_devices); }

  BackendEntries create(std::span<const Device> devices) const {
    BackendEntries entries;
    for (const Device& device : devices) {
      const auto addresses = [&](const BackendName& name) { return name.stands_for(device); };
      entries.push_back(configure(parse(device.backend).factory, addresses)(device));
    }
    return entries;
  }

  void check_names_and_values() const {
    for (const std::string& name : options_.backends) parse(name);
    for (const Factory* factory : factories_) {
      configure(*factory, [&](const BackendName& name) { return &name.factory == factory; });
    }
  }

  void warn_of_unused_options(const BackendEntries& entries) const {
    for (const auto& [addressee, values] : options_.backend_options) {
      const auto is_addressed = [name = parse(addressee)](const BackendEntry& entry) {
        return name.stands_for(entry.backend->device());
      };
      if (std::ranges::any_of(entries, is_addressed)) continue;
      for (const auto& [name, value] : values) {
        warn_ignored(options_, fmt::format("the option '{}.{}'", addressee, name),
                     fmt::format("{} is not in use", addressee));
      }
    }
    if (options_.fp16 && std::ranges::none_of(entries, &BackendEntry::heeds_fp16)) {
      warn_ignored(options_, "fp16", "no device in use gains by half precision");
    }
    check_cache_file(options_, "cache_file", options_.cache_file);
    if (!options_.cache_dir.empty() && (!options_.cache || is_cache_file(options_.cache_file))) {
      warn_ignored(options_, "cache_dir",
                   options_.cache ? "cache_file is given too" : "the cache is turned off");
    }
  }

 private:
  /// Libraries come before the backends that are built in.
  void add_library(const std::filesystem::path& path) {
    const Factory& added = external::load_library(path);
    if (std::ranges::count(factories_, &added) > 0) return;
    for (const Factory* other : factories_) {
      if (added.name() != other->name() && added.name() != other->arm_nn_name()) continue;
      fail(ErrorCode::invalid_argument, "the backend library '{}' bears the name of another, '{}'",
           path.string(), added.name());
    }
    factories_.insert(factories_.begin() + library_count_++, &added);
  }

  std::vector<Device> devices_where(
      const std::function<bool(const Factory&, const Device&)>& is_wanted) const {
    std::vector<Device> list;
    for (const Factory* factory : factories_) {
      for (const Device& device : factory->devices()) {
        if (is_wanted(*factory, device)) list.push_back(device);
      }
    }
    return list;
  }

  /// With the options under each name that `addresses` accepts. All backends take `watts`.
  Factory::Maker configure(const Factory& factory,
                           const std::function<bool(const BackendName&)>& addresses) const {
    OwnOptions own;
    for (const auto& [addressee, values] : options_.backend_options) {
      if (!addresses(parse(addressee))) continue;
      for (const auto& [name, value] : values) own.add({name, value});
    }
    const Factory::Maker make = factory.configure(options_, own);
    std::optional<double> watts;
    own.declare({"watts"}, [&](OptionText text) { watts = watts_of(text); });
    own.refuse_others(factory.name());
    return [this, make, watts](const Device& device) {
      if (watts && options_.preference != Preference::low_power) {
        warn_ignored(options_, "watts", "the preference is not low_power");
      }
      BackendEntry entry = make(device);
      entry.watts = watts.value_or(entry.watts);
      return entry;
    };
  }

  const Options& options_;
  std::vector<const Factory*> factories_ = {&opencl::factory(), &cpu::factory(),
                                            &reference::factory()};
  int library_count_ = 0;
};

}  // namespace

std::string host_backend_name() { return std::string(cpu::factory().name()); }

BackendEntries create_backends(const Options& options) {
  const Registry registry(options);
  BackendEntries entries = registry.create(registry.chosen_devices());
  registry.warn_of_unused_options(entries);
  return entries;
}

BackendEntries create_default_devices(const Options& options) {
  const Registry registry(options);
  std::vector<Device> devices = registry.default_devices();
  devices.pop_back();  // The host's.
  return registry.create(devices);
}

bool may_list_devices_later(const Options& options) {
  if (options.fp16 || !options.backend_libraries.empty()) return false;
  const Registry registry(options);
  const auto needs_devices = [&](const auto& entry) {
    return !registry.parse(entry.first).factory.knows_devices();
  };
  return !registry.knows_devices() && std::ranges::none_of(options.backend_options, needs_devices);
}

void check_names_and_values(const Options& options) { Registry(options).check_names_and_values(); }

SubjectSource test_subjects(const std::string& id) {
  const Options defaults;
  const BackendName name = Registry(defaults).parse(id);
  return name.factory.test_subjects(name.factory.choose(name.choice));
}

std::unique_ptr<Backend> create_oracle() { return reference::create_backend(); }

}  // namespace treadle::backend

namespace treadle {

std::vector<Device> devices() { return backend::Registry(Options()).all_devices(); }

std::vector<Device> devices(const Options& options) {
  return guarded([&] { return backend::Registry(options).chosen_devices(); });
}

}  // namespace treadle
