#include "backend/opencl/compiler.h"

#include <algorithm>
#include <set>

#include "backend/opencl/generate/generate.h"
#include "backend/work.h"

namespace treadle::opencl {
namespace {

/// Enough for any vector load, and a whole cache line on any GPU.
constexpr size_t kAlignment = 256;

/// A compute unit does about this much in 10 ms on a large GPU, and in 100 ms on a small one.
constexpr double kOperationsBetweenWaits = 2e9;

/// Gives each input, and each value that holds an output, its Port. Returns the Port of each value.
std::map<ir::ValueId, size_t> plan_transfers(const ir::Graph& graph,
                                             const backend::Schedule& schedule,
                                             const backend::Arena& arena, Executable& executable) {
  std::map<ir::ValueId, size_t> ports;
  std::set<ir::ValueId> owned;
  const auto transfer = [&](ir::ValueId value, int64_t first, const ir::TensorType& type) {
    const auto [port, is_new] = ports.try_emplace(value, ports.size());
    if (is_new) executable.ports.push_back({arena.offsets[value]});
    const bool owns_port = type.size() == graph.type(value).size() && owned.insert(value).second;
    const Transfer result{port->second, first * size_of(type.dtype), type.byte_size(), owns_port,
                          executable.staging_bytes};
    executable.staging_bytes += round_up(type.byte_size(), kAlignment);
    return result;
  };
  for (const ir::ValueId input : graph.inputs) {
    executable.inputs.push_back(transfer(input, 0, graph.type(input)));
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const auto& [value, view] = schedule.outputs[index];
    executable.outputs.push_back(transfer(value, view.offset, graph.type(graph.outputs[index])));
  }
  return ports;
}

void plan_waits(const ir::Graph& graph, const Traits& traits, Executable& executable) {
  double operations = 0;
  for (size_t index = 0; index + 1 < executable.launches.size(); ++index) {
    if (executable.kernels[index].continues) continue;
    operations +=
        backend::work_of(graph, graph.nodes[executable.kernels[index].nodes[0]]).operations;
    if (operations < kOperationsBetweenWaits * static_cast<double>(traits.compute_units)) continue;
    executable.launches[index].is_awaited = true;
    operations = 0;
  }
}

Launch launch_of(const Kernel& kernel, const KernelSource& source, ProgramPointer program) {
  const auto [x, y, z] = kernel.groups;
  Launch launch{.program = std::move(program),
                .name = source.name,
                .grid = {{x * kernel.work_items, y, z}, {kernel.work_items, 1, 1}}};
  for (const SizeParameter& size : kernel.sizes) {
    if (size.is_argument) launch.sizes.push_back(size.value);
  }
  return launch;
}

}  // namespace

Executable Compiler::compile(const ir::Graph& graph) {
  const backend::Schedule schedule = backend::fuse(graph, fusion_rules());
  const std::vector<GroupKernel> kernels = generate_all(graph, schedule);

  // After the values come the scratch memories of the groups.
  std::vector<backend::Lifetime> lifetimes = backend::value_lifetimes(graph, schedule);
  for (size_t group = 0; group < schedule.groups.size(); ++group) {
    lifetimes.push_back({0, group, group});
  }
  std::vector<KernelSource> sources;
  for (const auto& [group, kernel] : kernels) {
    size_t& scratch_bytes = lifetimes[graph.values.size() + group].bytes;
    scratch_bytes = std::max(scratch_bytes, kernel.scratch_bytes);
    sources.push_back(source_of(kernel));
  }
  const backend::Arena arena = backend::plan_arena(lifetimes, kAlignment);
  const std::vector<ProgramPointer> programs = library_.build(sources);

  Executable executable{.arena_bytes = arena.size,
                        .shares_host_memory = traits_.shares_host_memory};
  const std::map<ir::ValueId, size_t> ports = plan_transfers(graph, schedule, arena, executable);
  for (size_t index = 0; index < kernels.size(); ++index) {
    const auto& [group, kernel] = kernels[index];
    std::vector<size_t> nodes = schedule.groups[group].nodes;
    Launch launch = launch_of(kernel, sources[index], programs[index]);
    launch.origin = graph.nodes[nodes[0]].origin;
    for (const BufferParameter& buffer : kernel.buffers) {
      if (const auto port = ports.find(buffer.location.value); port != ports.end()) {
        executable.ports[port->second].uses.push_back(
            {index, launch.buffers.size(), buffer.location.offset});
      }
      launch.buffers.push_back(resolve(buffer.location, arena, graph.values.size() + group));
      executable.checks_indices |= buffer.location.kind == Location::Kind::status;
    }
    executable.launches.push_back(std::move(launch));
    const bool continues = index > 0 && kernels[index - 1].group == group;
    executable.kernels.push_back({kernel.method, std::move(nodes), continues});
  }
  plan_waits(graph, traits_, executable);
  return executable;
}

std::vector<Compiler::GroupKernel> Compiler::generate_all(const ir::Graph& graph,
                                                          const backend::Schedule& schedule) {
  std::vector<GroupKernel> kernels;
  std::map<Hash, size_t> earlier;
  for (size_t group = 0; group < schedule.groups.size(); ++group) {
    const ir::Origin& origin = *graph.nodes[schedule.groups[group].nodes[0]].origin;
    for (Kernel& kernel : generate({graph, schedule.groups[group], traits_, kernels.size()})) {
      // Under other shapes, the same role falls to the same use of the template by the same node.
      const Hash use =
          hash_of(kernel.templates.back(), {.low = reinterpret_cast<std::uintptr_t>(&origin)});
      library_.mark_varying_sizes(hash_of(Hash{.low = earlier[use]++}, use), kernel);
      kernels.push_back({group, std::move(kernel)});
    }
  }
  return kernels;
}

BufferArgument Compiler::resolve(const Location& location, const backend::Arena& arena,
                                 size_t scratch) {
  BufferArgument argument{.kind = location.kind, .offset = location.offset};
  if (location.kind == Location::Kind::weights) {
    argument.weights = weights_.get(location.weights->key, [&] {
      const Tensor tensor = location.weights->load();
      return context_.upload(tensor.data(), tensor.byte_size(), CL_MEM_READ_ONLY);
    });
  } else if (location.kind != Location::Kind::status) {
    const size_t slot = location.kind == Location::Kind::value ? location.value : scratch;
    argument.offset += static_cast<cl_long>(arena.offsets[slot] / size_of(location.dtype));
  }
  return argument;
}

}  // namespace treadle::opencl
