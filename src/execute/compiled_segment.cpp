#include "execute/compiled_segment.h"

#include <algorithm>

#include "backend/common/work.h"
#include "execute/memory_need.h"

namespace treadle::runtime {
namespace {

template <typename List>
auto first_of(List& list, size_t count) {
  if (list.size() < count) list.resize(count);
  return std::span(list).first(count);
}

}  // namespace

/// One run through a CompiledSegment. Each slot has at most one copy in each memory.
class CompiledSegment::Invocation {
 public:
  Invocation(const CompiledSegment& compiled, const Reshaped& shapes,
             std::span<const Tensor> inputs, std::span<const OutputBinding> bindings,
             RunContext& context)
      : compiled_(compiled),
        shapes_(shapes),
        backends_(compiled.backends_),
        inputs_(inputs),
        bindings_(bindings),
        context_(context),
        copies_(first_of(context.copies, compiled.slots_.size() * (backends_.size() + 1))) {}
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  ~Invocation() {
    for (size_t slot = 0; slot < compiled_.slots_.size(); ++slot) release(slot);
    release_lists();
  }

  void receive(size_t slot, const Tensor& tensor) {
    const std::optional<MemoryId> memory = backends_.memory_of(tensor);
    if (!memory) return copy_elements(tensor, create(slot, kHostMemory));
    copy(slot, *memory).tensor = tensor;
    copy(slot, *memory).exists = true;
  }

  std::optional<PartitionFailure> run_partition(size_t index) {
    const CompiledPartition& partition = compiled_.partitions_[index];
    const MemoryId memory = backends_.memory_of(partition.backend);
    for (const ir::ValueId input : partition.inputs) {
      if (copy(slot_of(input), memory).exists) continue;
      if (auto failure = download(slot_of(input))) return failure;
    }
    backend::RunResult outcome = backend::RunResult::complete;
    const std::optional<Error> error = catch_backend_error([&] {
      const std::span arguments = first_of(context_.arguments, partition.inputs.size());
      const std::span results = first_of(context_.results, partition.outputs.size());
      for (size_t at = 0; at < arguments.size(); ++at) {
        arguments[at] = argument(slot_of(partition.inputs[at]), index);
      }
      for (size_t at = 0; at < results.size(); ++at) {
        results[at] = result(slot_of(partition.outputs[at]), index);
      }
      outcome = launch(partition, *shapes_.programs[index], arguments, results);
    });
    if (error || outcome != backend::RunResult::complete)
      return PartitionFailure{&partition, error};
    release_lists();
    for (const ir::ValueId input : partition.inputs) {
      const Slot& slot = compiled_.slots_[slot_of(input)];
      if (slot.readers.back() == index && slot.output == ir::kNone) release(slot_of(input));
    }
    return std::nullopt;
  }

  std::optional<PartitionFailure> deliver(size_t index, Tensor& tensor) {
    const Output& output = compiled_.outputs_[index];
    const OutputBinding binding = binding_for(index);
    if (output.slot != ir::kNone && !binding.may_stay_on_device) {
      if (auto failure = download(output.slot)) return failure;
    }
    const Tensor& source = output.slot == ir::kNone     ? output.constant
                           : binding.may_stay_on_device ? anywhere(output.slot)
                                                        : on_host(output.slot);
    if (output.is_own || !binding.must_be_own) {
      tensor = source;
    } else {
      context_.pool.take(tensor, ir::type_of(source), nullptr);
      copy_elements(source, tensor);
    }
    return std::nullopt;
  }

 private:
  size_t slot_of(ir::ValueId value) const { return compiled_.slot_of_value_[value]; }

  std::span<RunContext::Copy> copies_of(size_t slot) {
    return copies_.subspan(slot * (backends_.size() + 1), backends_.size() + 1);
  }

  RunContext::Copy& copy(size_t slot, MemoryId memory) {
    return copies_of(slot)[std::min(memory, backends_.size())];
  }

  Tensor& create(size_t slot, MemoryId memory) {
    RunContext::Copy& made = copy(slot, memory);
    context_.pool.take(made.tensor, shapes_.slot_types[slot], backends_.space_of(memory));
    made.exists = true;
    return made.tensor;
  }

  void release(size_t slot) {
    for (RunContext::Copy& each : copies_of(slot)) {
      if (std::exchange(each.exists, false)) Memory::release(each.tensor);
    }
  }

  void release_lists() {
    std::ranges::for_each(context_.arguments, Memory::release);
    std::ranges::for_each(context_.results, Memory::release);
  }

  /// On a device, if it is on any.
  const Tensor& anywhere(size_t slot) {
    return std::ranges::find(copies_of(slot), true, &RunContext::Copy::exists)->tensor;
  }

  const Tensor& on_host(size_t slot) {
    if (copy(slot, kHostMemory).exists) return copy(slot, kHostMemory).tensor;
    const Tensor& source = anywhere(slot);
    Tensor& target = create(slot, kHostMemory);
    copy_elements(source, target);
    return target;
  }

  /// If the copy fails, so has the partition that computed the value.
  std::optional<PartitionFailure> download(size_t slot) {
    const std::optional<Error> error = catch_backend_error([&] { on_host(slot); });
    if (!error) return std::nullopt;
    const size_t producer = compiled_.slots_[slot].producer;
    if (producer == ir::kNone) throw Error(*error);
    return PartitionFailure{&compiled_.partitions_[producer], error};
  }

  bool is_read_there_later(size_t slot, size_t partition) const {
    return std::ranges::any_of(compiled_.slots_[slot].readers, [&](size_t reader) {
      return reader > partition &&
             compiled_.partitions_[reader].backend == compiled_.partitions_[partition].backend;
    });
  }

  OutputBinding binding_for(size_t output) const {
    if (output == ir::kNone) return {};
    if (output < bindings_.size()) return bindings_[output];
    const Boundary& boundary = compiled_.plan_.boundary;
    return {.may_stay_on_device =
                boundary.is_state(output) || boundary.outputs[output] != kHostMemory};
  }

  /// A value that only this partition reads is left for its Program to upload, which saves a wait.
  const Tensor& argument(size_t slot, size_t partition) {
    const MemoryId memory = backends_.memory_of(compiled_.partitions_[partition].backend);
    if (copy(slot, memory).exists) return copy(slot, memory).tensor;
    if (!is_read_there_later(slot, partition)) return on_host(slot);
    Tensor& uploaded = create(slot, memory);
    copy_elements(on_host(slot), uploaded);
    return uploaded;
  }

  /// Such a write can be repeated, so the segment can still start again after a failure.
  bool is_update_of(const Tensor& target, size_t slot) const {
    const size_t input = compiled_.slots_[slot].updated;
    const auto is_target = std::bind_front(start_together, std::cref(target));
    return input < inputs_.size() && is_target(inputs_[input]) &&
           shapes_.slot_types[slot] == shapes_.slot_types[input] &&
           std::ranges::count_if(inputs_, is_target) == 1;
  }

  const Tensor& result(size_t slot, size_t partition) {
    const MemoryId own = backends_.memory_of(compiled_.partitions_[partition].backend);
    const OutputBinding binding = binding_for(compiled_.slots_[slot].output);
    const MemoryId memory =
        binding.may_stay_on_device || is_read_there_later(slot, partition) ? own : kHostMemory;
    const ir::TensorType& type = shapes_.slot_types[slot];
    if (binding.target == nullptr || binding.target->size() < static_cast<size_t>(type.size()) ||
        backends_.memory_of(*binding.target) != memory ||
        (binding.target_is_input && (memory != own || !is_update_of(*binding.target, slot)))) {
      return create(slot, memory);
    }
    RunContext::Copy& bound = copy(slot, memory);
    Memory::of(*binding.target).lend(bound.tensor, type.dtype, type.shape);
    bound.exists = true;
    return bound.tensor;
  }

  backend::RunResult launch(const CompiledPartition& partition, const backend::Program& program,
                            std::span<const Tensor> arguments, std::span<Tensor> results) {
    std::unique_ptr<backend::Workspace>& workspace =
        first_of(context_.workspaces, backends_.size())[partition.backend];
    if (!workspace) workspace = backends_.backend(partition.backend).make_workspace();
    if (context_.profile == nullptr) return program.run(*workspace, arguments, results, {});
    std::vector<backend::Interval> times(program.kernels().size());
    const double start = context_.control.milliseconds();
    const backend::RunResult outcome = program.run(*workspace, arguments, results, times);
    if (outcome == backend::RunResult::complete) record(partition, program, times, start);
    return outcome;
  }

  void record(const CompiledPartition& partition, const backend::Program& program,
              std::span<const backend::Interval> times, double start) {
    const ir::Graph graph = at_symbols(partition.graph, shapes_.symbols);
    for (size_t index = 0; index < times.size(); ++index) {
      const backend::KernelInfo& kernel = program.kernels()[index];
      const auto work = kernel.continues ? backend::Work() : backend::work_of(graph, kernel.nodes);
      context_.profile->push_back({.node = graph.nodes[kernel.nodes[0]].origin->name,
                                   .backend = backends_.backend(partition.backend).device().backend,
                                   .method = kernel.method,
                                   .start_ms = start + times[index].start,
                                   .milliseconds = times[index].end - times[index].start,
                                   .operations = work.operations,
                                   .bytes = work.bytes});
    }
  }

  const CompiledSegment& compiled_;
  const Reshaped& shapes_;
  const BackendSet& backends_;
  std::span<const Tensor> inputs_;
  std::span<const OutputBinding> bindings_;
  RunContext& context_;
  std::span<RunContext::Copy> copies_;
};

CompiledSegment::CompiledSegment(const BackendSet& backends, const Segment& segment,
                                 PartitionPlan plan, std::vector<CompiledPartition> partitions)
    : backends_(backends),
      plan_(std::move(plan)),
      partitions_(std::move(partitions)),
      slot_of_value_(segment.graph.values.size(), ir::kNone),
      at_hints_{segment.pattern().hints()} {
  const ir::Graph& graph = segment.graph;
  const auto add_slots = [&](const ir::ValueIds& values, size_t producer) {
    for (const ir::ValueId value : values) {
      slot_of_value_[value] = slots_.size();
      slots_.push_back({sizes_.add(segment.symbolic_graph().shape(value)), producer});
      at_hints_.slot_types.push_back(graph.type(value));
    }
  };
  add_slots(graph.inputs, ir::kNone);
  for (size_t partition = 0; partition < partitions_.size(); ++partition) {
    for (const ir::ValueId input : partitions_[partition].inputs) {
      slots_[slot_of_value_[input]].readers.push_back(partition);
    }
    add_slots(partitions_[partition].outputs, partition);
    is_symbolic_.push_back(is_symbolic(partitions_[partition].graph));
    at_hints_.programs.push_back(partitions_[partition].program);
  }
  for (const auto& [arguments, tabulate] : segment.tables) {
    tables_.push_back({sizes_.add(arguments), tabulate});
  }
  at_hints_.tables = tabulate(sizes_.hints());
  const std::vector<int> uses = count_uses(graph);
  for (const ir::Node& node : graph.nodes) {
    const size_t slot = slot_of_value_[node.outputs[0]];
    if (ir::as<ir::Update>(node) == nullptr || slot == ir::kNone || uses[node.inputs[0]] > 1)
      continue;
    slots_[slot].updated = slot_of_value_[node.inputs[0]];
  }

  for (const ir::ValueId value : graph.outputs) {
    const ir::ValueInfo& info = graph.values[value];
    const size_t slot = slot_of_value_[value];
    const bool is_first = !info.constant && slots_[slot].output == ir::kNone;
    if (is_first) slots_[slot].output = outputs_.size();
    outputs_.push_back({slot, info.constant ? info.constant->load() : Tensor(),
                        is_first && info.producer != ir::kNone});
  }
}

std::optional<PartitionFailure> CompiledSegment::reshape(const Integers& symbols,
                                                         Reshaped& result) const {
  const SizeValues values = sizes_.values(symbols);
  Reshaped shapes{symbols, at_hints_.slot_types, at_hints_.programs, tabulate(values)};
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    shapes.slot_types[slot].shape = values_at(values, slots_[slot].shape);
  }
  for (size_t index = 0; index < partitions_.size(); ++index) {
    if (!is_symbolic_[index]) continue;
    const CompiledPartition& partition = partitions_[index];
    Types outputs;
    for (const ir::ValueId output : partition.outputs) {
      outputs.push_back(shapes.slot_types[slot_of_value_[output]]);
    }
    const std::optional<Error> error = catch_backend_error([&] {
      shapes.programs[index] = partition.program->reshape(symbols);
      check_run_fits(outputs, *shapes.programs[index]);
    });
    if (error) return PartitionFailure{&partition, error};
  }
  result = std::move(shapes);
  return std::nullopt;
}

std::vector<CompiledPartition> CompiledSegment::partitions_at(const Reshaped& shapes) const {
  std::vector<CompiledPartition> partitions = partitions_;
  for (size_t index = 0; index < partitions.size(); ++index) {
    partitions[index].graph = at_symbols(std::move(partitions[index].graph), shapes.symbols);
    partitions[index].program = shapes.programs[index];
  }
  return partitions;
}

Tensors CompiledSegment::tabulate(const SizeValues& values) const {
  Tensors tables;
  for (const TableSource& table : tables_) {
    tables.push_back(table.tabulate(values_at(values, table.arguments)));
  }
  return tables;
}

std::optional<PartitionFailure> CompiledSegment::run(const Reshaped& shapes,
                                                     std::span<const Tensor> inputs,
                                                     std::span<const OutputBinding> bindings,
                                                     Tensors& outputs, RunContext& context) const {
  for (size_t index = 0; index < std::min(bindings.size(), outputs_.size()); ++index) {
    if (bindings[index].on_type == nullptr || outputs_[index].slot == ir::kNone) continue;
    (*bindings[index].on_type)(shapes.slot_types[outputs_[index].slot]);
  }
  Invocation invocation(*this, shapes, inputs, bindings, context);
  for (size_t index = 0; index < inputs.size(); ++index) invocation.receive(index, inputs[index]);
  for (size_t slot = inputs.size(); const Tensor& table : shapes.tables) {
    invocation.receive(slot++, table);
  }
  check_interrupt();
  for (size_t partition = 0; partition < partitions_.size(); ++partition) {
    if (auto failure = invocation.run_partition(partition)) return failure;
    check_interrupt();
  }
  outputs.resize(outputs_.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (auto failure = invocation.deliver(index, outputs[index])) return failure;
  }
  return std::nullopt;
}

std::optional<MemoryId> CompiledSegment::first_use(size_t input) const {
  const std::vector<size_t>& readers = slots_[input].readers;
  if (readers.empty()) return std::nullopt;
  return backends_.memory_of(partitions_[readers[0]].backend);
}

}  // namespace treadle::runtime
