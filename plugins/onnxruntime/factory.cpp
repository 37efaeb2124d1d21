// The plug-in's entry points, and the factory through which the host makes providers.
#include <algorithm>
#include <memory>
#include <span>

#include "onnxruntime/provider.h"
#include "treadle/c_api.h"

namespace treadle::plugins::ort {
namespace {

/// All tensors that the host sees are in its own memory, and the option `backends` chooses among
/// the devices. So there is one entry, under the CPU.
void list_devices(OrtEpFactory* factory, std::span<const OrtHardwareDevice* const> hardware,
                  std::span<OrtEpDevice*> entries, size_t& count) {
  count = 0;
  const auto cpu =
      std::ranges::find(hardware, OrtHardwareDeviceType_CPU, api().HardwareDevice_Type);
  if (cpu == hardware.end() || entries.empty()) return;
  entries[0] = get<OrtEpDevice*>(api().GetEpApi()->CreateEpDevice, factory, *cpu, nullptr, nullptr);
  count = 1;
}

OrtEpFactory make_factory() {
  OrtEpFactory factory{.ort_version_supported = kApiVersion};
  factory.GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "treadle"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return std::uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return treadle_version(); };
  factory.GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* hardware,
                                   size_t hardware_count, OrtEpDevice** entries, size_t capacity,
                                   size_t* count) noexcept {
    return status_of([&] {
      list_devices(self, {hardware, hardware_count}, {entries, capacity}, *count);
    });
  };
  factory.CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                        const OrtKeyValuePairs* const*, size_t, const OrtSessionOptions* options,
                        const OrtLogger* logger, OrtEp** provider) noexcept {
    return status_of([&] { *provider = std::make_unique<Provider>(*options, *logger).release(); });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
    delete static_cast<Provider*>(provider);
  };

  // The host calls these without looking whether they are null.
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*,
                                  OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace

extern "C" {

TREADLE_API OrtStatus* CreateEpFactories(const char* /*registered_name*/, const OrtApiBase* host,
                                         const OrtLogger* /*logger*/, OrtEpFactory** factories,
                                         size_t capacity, size_t* count) noexcept {
  *count = 0;
  if (!connect(*host)) {
    return host->GetApi(1)->CreateStatus(ORT_FAIL, "treadle needs ONNX Runtime 1.24.4 or later");
  }
  return status_of([&] {
    if (capacity == 0) return;
    factories[0] = std::make_unique<OrtEpFactory>(make_factory()).release();
    *count = 1;
  });
}

TREADLE_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete factory;
  return nullptr;
}

/// One line on what treadle took of the session that this thread made last, or "" if there is none.
/// It lasts until the thread's next call.
TREADLE_API const char* treadle_onnxruntime_report() noexcept {
  thread_local std::string line;
  try {
    line = Provider::describe_last_session();
  } catch (const std::exception&) {
    line.clear();  // A backend has no device, and so that session has failed.
  }
  return line.c_str();
}

}  // extern "C"

}  // namespace treadle::plugins::ort
