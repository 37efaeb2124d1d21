#include "backend/opencl/compile/program_cache.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "backend/common/parallel.h"
#include "core/guard.h"
#include "platform/cores.h"
#include "platform/threads/background.h"

namespace treadle::opencl {
namespace {

/// Each build has a fixed cost of about this many kernels, so smaller programs do not pay.
constexpr size_t kMinKernelsInProgram = 3;

/// Far more than a model has. It bounds the memory if new shapes never stop needing new kernels.
constexpr size_t kMaxKeptKernels = 4096;

/// A build cannot be interrupted, and an exit has to wait for one in the background. So there, the
/// programs are as small as pays.
size_t program_count(size_t kernels) {
  const size_t most = ceil_divide(kernels, kMinKernelsInProgram);
  return is_background_thread() ? most : std::min<size_t>(most, usable_cores());
}

std::string build_options(const Traits& traits) {
  std::string options = "-w";
  if (traits.can_divide_exactly) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt -DDIVIDES_EXACTLY";
  }
  if (traits.dot_product == DotProduct::khronos || traits.subgroups == Subgroups::khronos) {
    options += " -cl-std=CL3.0";
  }
  return options;
}

}  // namespace

ProgramCache::ProgramCache(const Context& context, const DeviceInfo& device, CachePointer cache)
    : context_(context),
      options_(build_options(device.traits)),
      identity_(hash_of(options_, hash_of(kernel_template("common.cl"), device.identity()))),
      cache_(std::move(cache)) {}

std::vector<ProgramPointer> ProgramCache::build(std::span<const Buildable> sources,
                                                OnFailure on_failure) {
  if (programs_.size() > kMaxKeptKernels) programs_.clear();
  Texts missing;
  for (const auto& [key, text] : sources) {
    if (!programs_.contains(key) && !missing.contains(key)) missing[key] = text();
  }
  if (!missing.empty()) load_cached(missing);
  try {
    if (!missing.empty()) build_new(missing, on_failure);
  } catch (...) {
    save();  // After an interruption, the next process goes on from here.
    throw;
  }

  std::vector<ProgramPointer> programs;
  for (const auto& [key, text] : sources) {
    programs.push_back(programs_.contains(key) ? programs_[key] : nullptr);
  }
  return programs;
}

/// A kernel's entry names the entry with the binary of the program that holds it.
void ProgramCache::load_cached(Texts& missing) {
  struct Stored {
    Hash binary;
    std::vector<Hash> kernels = {};
    ProgramPointer program = nullptr;
  };
  std::vector<Stored> all;
  for (const auto& [key, text] : missing) {
    const std::optional<Hash> binary = cache_->find_value<Hash>(cache_key(text));
    if (!binary) continue;
    auto stored = std::ranges::find(all, *binary, &Stored::binary);
    if (stored == all.end()) stored = all.insert(stored, {*binary});
    stored->kernels.push_back(key);
  }
  in_parallel(all.size(), [&](size_t index) {
    const std::optional<std::string> binary = cache_->find(all[index].binary);
    if (!binary) return;
    // If the driver has changed without saying so, this fails, and the kernels are built again.
    attempt([&] {
      all[index].program = std::make_shared<Handle<cl_program>>(context_.load(*binary, options_));
    });
  });
  for (const Stored& stored : all) {
    for (const Hash key : stored.program ? stored.kernels : std::vector<Hash>()) {
      programs_[key] = stored.program;
      missing.erase(key);
    }
  }
}

void ProgramCache::build_new(const Texts& missing, OnFailure on_failure) {
  const size_t count = program_count(missing.size());
  std::vector<std::vector<const Texts::value_type*>> shares(count);
  size_t dealt = 0;
  for (const auto& kernel : missing) shares[dealt++ % count].push_back(&kernel);

  std::mutex mutex;
  const auto build_and_keep = [&](std::span<const Texts::value_type* const> kernels) {
    const auto build = [&] {
      Unsaved built = build_together(kernels);
      const std::scoped_lock lock(mutex);
      for (const auto* kernel : kernels) programs_[kernel->first] = built.program;
      // Some drivers do much more work to give a binary.
      if (cache_->keeps_anything()) unsaved_.push_back(std::move(built));
    };
    if (on_failure == OnFailure::leave_out) return attempt(build);
    build();
    return true;
  };
  in_parallel(count, [&](size_t share) {
    if (build_and_keep(shares[share]) || shares[share].size() == 1) return;
    for (const auto*& kernel : shares[share]) build_and_keep({&kernel, 1});
  });
}

ProgramCache::Unsaved ProgramCache::build_together(
    std::span<const Texts::value_type* const> kernels) const {
  std::string text(kernel_template("common.cl"));
  std::vector<Hash> keys;
  for (const auto* kernel : kernels) {
    text += kernel->second;
    keys.push_back(cache_key(kernel->second));
  }
  return {std::make_shared<Handle<cl_program>>(context_.build(text, options_)), cache_key(text),
          std::move(keys)};
}

void ProgramCache::save() {
  for (const auto& [program, key, kernel_keys] : std::exchange(unsaved_, {})) {
    const std::string binary = context_.binary_of(program->get());
    if (binary.empty()) continue;
    cache_->store(key, binary);
    for (const Hash kernel_key : kernel_keys) cache_->store_value(kernel_key, key);
  }
  cache_->flush();
}

}  // namespace treadle::opencl
