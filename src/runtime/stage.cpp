#include "runtime/stage.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/memory.h"
#include "plan/work.h"

namespace treadle::runtime {
namespace {

/// One entry for each node of the user's file. Of the primitives that it became, the one that does
/// the most work speaks for it.
std::vector<Plan::Node> describe_nodes(const plan::Step& step, const backend::Program& program) {
  std::vector<std::string> methods(step.graph.nodes.size(), "read in place");
  for (const backend::KernelInfo& kernel : program.kernels()) {
    if (kernel.continues) continue;
    const std::string& main = step.graph.nodes[kernel.nodes[0]].origin->name;
    for (const size_t node : kernel.nodes) methods[node] = "fused into " + main;
    methods[kernel.nodes[0]] = kernel.method;
  }

  std::vector<Plan::Node> nodes;
  std::map<const ir::Origin*, std::pair<size_t, double>> entries;
  for (size_t index = 0; index < step.graph.nodes.size(); ++index) {
    const ir::Origin* origin = step.graph.nodes[index].origin.get();
    const auto [entry, is_new] = entries.try_emplace(origin, nodes.size(), -1);
    if (is_new) nodes.emplace_back();
    auto& [position, most_operations] = entry->second;
    const double operations = plan::work_of(step.graph, {&index, 1}).operations;
    if (operations <= most_operations) continue;
    most_operations = operations;
    nodes[position] = {origin->name, origin->op, methods[index], step.reasons[index]};
  }
  return nodes;
}

}  // namespace

Stage::Stage(Specialization specialization, const backend::Backends& backends)
    : inputs_(specialization.graph.inputs), question_(std::move(specialization.question)) {
  const ir::Graph& graph = specialization.graph;
  for (plan::Step& step : plan::partition(graph, backends)) {
    backend::Backend& backend = *backends[step.backend];
    auto program = backend.compile(step.graph);
    steps_.push_back({std::move(step), &backend, std::move(program)});
  }
  std::set<ir::ValueId> seen;
  for (const ir::ValueId value : graph.outputs) {
    const ir::ValueInfo& info = graph.values[value];
    const bool is_fresh = seen.insert(value).second && info.producer != ir::kNone;
    outputs_.push_back({value, std::nullopt, is_fresh});
    if (info.constant) outputs_.back().constant = info.constant->load();
  }
}

std::vector<Tensor> Stage::run(std::vector<Tensor> inputs, Execution& execution) const {
  std::map<ir::ValueId, Tensor> values;
  for (size_t index = 0; index < inputs.size(); ++index) {
    values.emplace(inputs_[index], std::move(inputs[index]));
  }
  for (const CompiledStep& compiled : steps_) {
    const plan::Step& step = compiled.step;
    std::vector<Tensor> arguments;
    for (const ir::ValueId input : step.inputs) arguments.push_back(values.at(input));
    std::vector<Tensor> results;
    for (const ir::ValueId output : step.graph.outputs) {
      results.push_back(
          uninitialized_tensor(step.graph.type(output).dtype, step.graph.shape(output)));
    }
    run_step(compiled, arguments, results, execution);
    for (size_t index = 0; index < results.size(); ++index) {
      values.emplace(step.outputs[index], std::move(results[index]));
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const Output& output : outputs_) {
    outputs.push_back(output.constant ? *output.constant : values.at(output.value));
  }
  return outputs;
}

void Stage::run_step(const CompiledStep& compiled, std::span<const Tensor> inputs,
                     std::span<Tensor> outputs, Execution& execution) {
  std::unique_ptr<backend::Workspace>& workspace = execution.workspaces[compiled.step.backend];
  if (!workspace) workspace = compiled.backend->make_workspace();
  const std::vector<backend::KernelInfo>& kernels = compiled.program->kernels();
  std::vector<double> milliseconds(execution.profile != nullptr ? kernels.size() : 0);
  compiled.program->run(*workspace, inputs, outputs, milliseconds);

  const ir::Graph& graph = compiled.step.graph;
  for (size_t index = 0; index < milliseconds.size(); ++index) {
    const backend::KernelInfo& kernel = kernels[index];
    const plan::Work work = kernel.continues ? plan::Work() : plan::work_of(graph, kernel.nodes);
    execution.profile->push_back({graph.nodes[kernel.nodes[0]].origin->name,
                                  compiled.backend->device().backend, kernel.method,
                                  milliseconds[index], work.operations, work.bytes});
  }
}

void Stage::describe(std::vector<Plan::Step>& steps, std::vector<size_t>& scratch_bytes) const {
  for (const auto& [step, backend, program] : steps_) {
    steps.push_back(
        {backend->device().backend, backend->device().name, describe_nodes(step, *program)});
    scratch_bytes[step.backend] = std::max(scratch_bytes[step.backend], program->scratch_bytes());
  }
}

}  // namespace treadle::runtime
