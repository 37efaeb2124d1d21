#include "backend/opencl/library.h"

#include <algorithm>
#include <future>
#include <thread>

namespace treadle::opencl {
namespace {

/// Each build has a fixed cost of about this many kernels, so smaller programs do not pay.
constexpr size_t kFewestKernelsInProgram = 3;

}  // namespace

// Without exact division, floor(6.0f / 3.0f) may be 1.
Library::Library(const Context& context, const Traits& traits)
    : context_(context),
      options_(traits.can_divide_exactly ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w") {}

std::vector<ProgramPointer> Library::build(std::span<const KernelSource> sources) {
  std::map<Hash, ProgramPointer> found;
  std::vector<const KernelSource*> missing;
  for (const KernelSource& source : sources) {
    const auto [entry, is_new] = found.try_emplace(source.key, programs_.find(source.key));
    if (is_new && !entry->second) missing.push_back(&source);
  }

  const size_t count =
      std::min<size_t>((missing.size() + kFewestKernelsInProgram - 1) / kFewestKernelsInProgram,
                       std::max(std::thread::hardware_concurrency(), 1U));
  std::vector<std::future<Handle<cl_program>>> builds;
  for (size_t program = 0; program < count; ++program) {
    std::string text(kernel_template("common.cl"));
    for (size_t index = program; index < missing.size(); index += count)
      text += missing[index]->text;
    builds.push_back(
        std::async(count > 1 ? std::launch::async : std::launch::deferred,
                   [this, text = std::move(text)] { return context_.build(text, options_); }));
  }
  for (size_t program = 0; program < count; ++program) {
    const auto built = std::make_shared<const Handle<cl_program>>(builds[program].get());
    for (size_t index = program; index < missing.size(); index += count) {
      programs_.insert(missing[index]->key, found[missing[index]->key] = built);
    }
  }

  std::vector<ProgramPointer> programs;
  for (const KernelSource& source : sources) programs.push_back(found[source.key]);
  return programs;
}

void Library::mark_varying_sizes(Hash role, Kernel& kernel) {
  for (SizeParameter& size : kernel.sizes) {
    SizeHistory& history =
        sizes_.try_emplace(hash_of(size.name, role), SizeHistory{size.value}).first->second;
    history.varies = history.varies || size.value != history.first_value;
    size.is_argument = size.is_argument || history.varies;
  }
}

}  // namespace treadle::opencl
