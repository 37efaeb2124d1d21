#include "backend/cpu/cpu_backend.h"

#include <mutex>

#include "backend/cpu/lower/lowering.h"
#include "backend/cpu/program.h"
#include "core/error.h"
#include "ir/symbolic_graph.h"
#include "platform/cores.h"
#include "platform/cpu_info.h"
#include "platform/threads/fork_barrier.h"

namespace treadle::cpu {
namespace {

Device describe(const InstructionSet& set, int threads) {
  return {.id = "cpu",
          .backend = "cpu",
          .name = cpu_info().name,
          .kind = "cpu",
          .details = fmt::format("{}, {} thread{}", set.name, threads, threads == 1 ? "" : "s")};
}

class CpuBackend final : public backend::Backend {
 public:
  CpuBackend(const backend::Settings& settings, const InstructionSet& set)
      : kernels_(set.kernels),
        fast_math_(settings.fast_math),
        fp16_(settings.fp16),
        pool_(settings.threads_to_use(), !settings.lets_threads_sleep),
        pieces_(CoreSpeeds().pieces_for(pool_.threads())),
        device_(describe(set, pool_.threads())) {}

  const Device& device() const override { return device_; }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    // A Session's worker shares this backend, and so its packed weights, with the user's threads.
    const ForkBarrier barrier;
    const std::scoped_lock lock(mutex_);
    ShapeFunctions functions;
    Listing listing =
        lower(graph, {*kernels_, pool_, pieces_, constants_, functions, fast_math_, fp16_});
    return make_program(std::move(listing), env_of(graph), std::move(functions), pool_);
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return cpu::make_workspace();
  }

 private:
  const Kernels* kernels_;
  bool fast_math_;
  bool fp16_;
  ThreadPool pool_;
  int pieces_;
  Device device_;
  std::mutex mutex_;
  backend::SharedCache<Tensor> constants_;
};

}  // namespace

Device describe_device() {
  return describe(instruction_sets().front(), CoreSpeeds().quickest_thread_count());
}

std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings) {
  return create_backend(settings, instruction_sets().front());
}

std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings,
                                                 const InstructionSet& set) {
  return std::make_unique<CpuBackend>(settings, set);
}

}  // namespace treadle::cpu
