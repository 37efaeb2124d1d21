#include "backend/opencl/execute/program.h"

#include "backend/opencl/execute/run.h"

namespace treadle::opencl {

using backend::RunResult;

RunResult Program::run(backend::Workspace& workspace, std::span<const Tensor> inputs,
                       std::span<Tensor> outputs, std::span<backend::Interval> times) const {
  const Executable& executable = *shaped_.executable;
  auto& own = dynamic_cast<Workspace&>(workspace);
  own.reserve_arenas(shaped_.arena_sizes());
  Run run(context_, shaped_, own, !times.empty());
  for (size_t at = 0; at < inputs.size(); ++at) run.upload(executable.inputs[at], inputs[at]);
  for (size_t at = 0; at < outputs.size(); ++at) {
    run.stand_in(executable.outputs[at], outputs[at], CL_MEM_READ_WRITE);
  }
  if (run.launch_all() != RunResult::complete) return RunResult::needs_recompiling;
  for (size_t at = 0; at < outputs.size(); ++at) run.download(executable.outputs[at], outputs[at]);
  if (run.await() != RunResult::complete) return RunResult::needs_recompiling;
  run.unstage();
  run.read_times(times);
  return RunResult::complete;
}

}  // namespace treadle::opencl
