#include "backend/opencl/compiler.h"

#include <algorithm>

#include "backend/opencl/generate/generate.h"

namespace treadle::opencl {
namespace {

/// Enough for any vector load, and a whole cache line on any GPU.
constexpr size_t kAlignment = 256;

void plan_transfers(const ir::Graph& graph, const backend::Schedule& schedule,
                    const backend::Arena& arena, bool use_pinned, Executable& executable) {
  size_t pinned_bytes = 0;
  const auto transfer = [&](size_t arena_offset, const ir::TensorType& type) {
    const Transfer result{arena_offset, pinned_bytes, type.byte_size()};
    pinned_bytes += (result.bytes + kAlignment - 1) / kAlignment * kAlignment;
    return result;
  };
  for (const ir::ValueId input : graph.inputs) {
    executable.inputs.push_back(transfer(arena.offsets[input], graph.type(input)));
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    const auto& [value, view] = schedule.outputs[index];
    const ir::TensorType& type = graph.type(graph.outputs[index]);
    executable.outputs.push_back(
        transfer(arena.offsets[value] + view.offset * size_of(type.dtype), type));
  }
  executable.pinned_bytes = use_pinned ? pinned_bytes : 0;
}

Launch launch_of(const Kernel& kernel, const KernelSource& source, ProgramPointer program) {
  const auto [x, y, z] = kernel.groups;
  Launch launch{.program = std::move(program),
                .name = source.name,
                .global = {x * kernel.work_items, y, z},
                .local = {kernel.work_items, 1, 1}};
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

  Executable executable{.arena_bytes = arena.size};
  for (size_t index = 0; index < kernels.size(); ++index) {
    const auto& [group, kernel] = kernels[index];
    std::vector<size_t> nodes = schedule.groups[group].nodes;
    Launch launch = launch_of(kernel, sources[index], programs[index]);
    launch.origin = graph.nodes[nodes[0]].origin;
    for (const BufferParameter& buffer : kernel.buffers) {
      launch.buffers.push_back(resolve(buffer.location, arena, graph.values.size() + group));
      executable.checks_indices |= buffer.location.kind == Location::Kind::status;
    }
    executable.launches.push_back(std::move(launch));
    const bool continues = index > 0 && kernels[index - 1].group == group;
    executable.kernels.push_back({kernel.method, std::move(nodes), continues});
  }
  plan_transfers(graph, schedule, arena, !traits_.shares_host_memory, executable);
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
