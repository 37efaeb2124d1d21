// The name and the options of the `cpu` backend.
#include "backend/cpu/cpu_backend.h"
#include "platform/cpu_info.h"

namespace treadle::cpu {
namespace {

backend::BackendEntry make_entry(backend::Settings settings, const Options& options) {
  const bool has_halves = cpu_info().has_neon_halves;
  if (settings.fp16 && !options.fp16 && !has_halves) {
    backend::warn_ignored(options, "the option 'cpu.fp16'",
                          "this processor has no half arithmetic");
  }
  settings.threads = settings.threads_to_use();
  return {create_backend(settings), with_cache(settings, options, options.cache_file),
          backend::kWattsOfCore * settings.threads, has_halves};
}

class CpuFactory final : public backend::Factory {
 public:
  std::string_view name() const override { return "cpu"; }
  std::string_view arm_nn_name() const override { return "CpuAcc"; }
  std::vector<Device> devices() const override { return {describe_device()}; }

  Maker configure(const Options& options, backend::OwnOptions& own) const override {
    backend::Settings settings = backend::settings_of(options);
    own.declare_precision(settings);
    own.declare({"threads", "NumberOfThreads"},
                [&](OptionText text) { settings.threads = backend::thread_count(text); });
    return [&options, settings](const Device&) { return make_entry(settings, options); };
  }
};

}  // namespace

const backend::Factory& factory() {
  static const CpuFactory instance;
  return instance;
}

}  // namespace treadle::cpu
