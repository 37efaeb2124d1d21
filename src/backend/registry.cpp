#include "backend/registry.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/opencl/opencl_backend.h"
#include "backend/opencl/variant_subjects.h"
#include "backend/reference/reference_backend.h"
#include "platform/cores.h"

namespace treadle {

std::vector<Device> devices() {
  std::vector<Device> list;
  for (const opencl::DeviceInfo& device : opencl::all_devices()) list.push_back(device.description);
  list.push_back(cpu::describe_device());
  list.push_back(reference::describe_device());
  return list;
}

namespace backend {
namespace {

// Typical figures for `low_power`; docs/planner.md states them.
constexpr double kWattsOfCore = 4;
constexpr double kWattsOfIntegratedDevice = 4;
constexpr double kWattsOfDiscreteDevice = 150;

double typical_watts(const opencl::DeviceInfo& device) {
  if (device.description.kind == "cpu") {
    return kWattsOfCore * static_cast<double>(device.traits.compute_units);
  }
  return device.traits.shares_host_memory ? kWattsOfIntegratedDevice : kWattsOfDiscreteDevice;
}

BackendEntry create_opencl(const BackendName& name, const Options& options) {
  const opencl::DeviceInfo& device = opencl::choose_device(name.device);
  const Settings settings = settings_for(name.backend, options, [&](const BackendName& addressee) {
    return opencl::matches(device.description, addressee.device);
  });
  return {opencl::create_backend(device, settings), settings,
          settings.watts.value_or(typical_watts(device))};
}

BackendEntry create_entry(const BackendName& name, const Options& options) {
  if (name.backend == "opencl") return create_opencl(name, options);
  Settings settings = settings_for(name.backend, options, [](const BackendName&) { return true; });
  if (name.backend == "reference") {
    return {reference::create_backend(), settings, settings.watts.value_or(kWattsOfCore)};
  }
  if (settings.threads == 0) settings.threads = CoreSpeeds().quickest_thread_count();
  return {cpu::create_backend(settings), settings,
          settings.watts.value_or(kWattsOfCore * settings.threads)};
}

/// An OpenCL device that is the CPU would only be a slower `cpu`.
std::vector<std::string> default_device_names() {
  std::vector<std::string> names;
  for (const opencl::DeviceInfo& device : opencl::all_devices()) {
    const Device& listed = device.description;
    if (listed.kind != "cpu" && listed.why_left_out.empty()) names.push_back(listed.id);
  }
  return names;
}

std::vector<std::string> default_names() {
  std::vector<std::string> names = default_device_names();
  names.emplace_back("cpu");
  return names;
}

}  // namespace

BackendEntries create_backends(const Options& options) {
  BackendEntries entries;
  for (const std::string& name : options.backends.empty() ? default_names() : options.backends) {
    BackendEntry entry = create_entry(BackendName::parse(name), options);
    const auto is_same = [&](const BackendEntry& other) {
      return other.backend->device().id == entry.backend->device().id;
    };
    if (std::ranges::none_of(entries, is_same)) entries.push_back(std::move(entry));
  }
  warn_of_unused_options(options, [&](const BackendName& name) {
    return std::ranges::any_of(entries, [&](const BackendEntry& entry) {
      const Device& device = entry.backend->device();
      return device.backend == name.backend && opencl::matches(device, name.device);
    });
  });
  return entries;
}

BackendEntries create_default_devices(const Options& options) {
  BackendEntries entries;
  for (const std::string& name : default_device_names()) {
    entries.push_back(create_entry(BackendName::parse(name), options));
  }
  return entries;
}

SubjectSource test_subjects(const std::string& id) {
  const BackendName name = BackendName::parse(id);
  if (name.backend == "opencl") return opencl::VariantSubjects(opencl::choose_device(name.device));
  return [is_cpu = name.backend == "cpu"](const ir::Graph&, const Settings& settings) {
    const auto create = [=] {
      return is_cpu ? cpu::create_backend(settings) : reference::create_backend();
    };
    return std::vector<TestSubject>{{create}};
  };
}

bool are_devices_known() { return opencl::are_devices_known(); }

}  // namespace backend

std::vector<Device> devices(const Options& options) {
  std::vector<Device> list;
  for (const auto& text : options.backends.empty() ? backend::default_names() : options.backends) {
    const auto name = backend::BackendName::parse(text);
    Device device = name.backend == "opencl" ? opencl::choose_device(name.device).description
                    : name.backend == "cpu"  ? cpu::describe_device()
                                             : reference::describe_device();
    if (std::ranges::count(list, device.id, &Device::id) == 0) list.push_back(std::move(device));
  }
  return list;
}

}  // namespace treadle
