#include "treadle/session.h"

#include <algorithm>

#include "api/context_pool.h"
#include "api/execution_contents.h"
#include "api/model_contents.h"
#include "api/options.h"
#include "core/memory/host_memory.h"
#include "execute/inputs.h"

namespace treadle {
namespace {

void check_observable(const ir::SourceGraph& graph, const std::string& name) {
  for (const ir::SourceNode& node : graph.nodes) {
    if (std::ranges::count(node.origin->output_names, name) > 0) return;
  }
  fail(ErrorCode::invalid_argument, "no node of the model's top-level graph gives '{}'", name);
}

}  // namespace

/// What the copies of a Session share.
struct Session::Shared {
  Shared(const std::shared_ptr<const ir::SourceModel>& model, const Options& options)
      : dispatcher(std::make_shared<runtime::Dispatcher>(model, runtime::checked(options))),
        contexts(*dispatcher) {}

  /// `inspect` may ask the context for a profile or for observations, which need the final plan.
  NamedTensors run(const NamedTensors& inputs,
                   const std::function<void(runtime::RunContext&)>& inspect = nullptr) {
    const ir::SourceModel& model = dispatcher->model();
    if (inspect) dispatcher->final_executor();
    runtime::ContextPool::Lease lease(contexts);
    runtime::RunContext& context = lease.context().run;
    runtime::order_inputs(model.inputs, inputs, context.tensors.inputs());
    if (inspect) {
      inspect(context);
      lease.context().needs_final_plan = true;
    }
    dispatcher->run(lease.context());
    context.tensors.commit_variables();
    NamedTensors outputs;
    for (size_t index = 0; index < model.outputs.size(); ++index) {
      outputs.set(model.outputs[index].name, context.tensors.outputs()[index]);
    }
    return outputs;
  }

  std::shared_ptr<runtime::Dispatcher> dispatcher;
  runtime::ContextPool contexts;
};

Session::Session(const Model& model, const Options& options)
    : shared_(guarded([&] { return std::make_shared<Shared>(model.contents_, options); })) {}

const std::vector<TensorInfo>& Session::inputs() const {
  return shared_->dispatcher->model().inputs;
}

const std::vector<TensorInfo>& Session::outputs() const {
  return shared_->dispatcher->model().outputs;
}

NamedTensors Session::run(const NamedTensors& inputs) const {
  return guarded([&] { return shared_->run(inputs); });
}

Execution Session::execution() const {
  return guarded(
      [&] { return Execution(std::make_unique<Execution::Contents>(shared_->dispatcher)); });
}

void Session::prepare(const std::map<std::string, Shape>& shapes) const {
  guarded([&] { shared_->dispatcher->prepare(shapes); });
}

std::optional<std::vector<Shape>> Session::output_shapes(
    const std::map<std::string, Shape>& shapes) const {
  return guarded([&] { return shared_->dispatcher->output_shapes(shapes); });
}

void Session::reset_state() const {
  guarded([&] {
    runtime::ContextPool::Lease(shared_->contexts).context().run.tensors.reset_variables();
  });
}

Plan Session::plan() const {
  return guarded([&] { return shared_->dispatcher->plan(); });
}

std::vector<KernelTime> Session::profile(const NamedTensors& inputs) const {
  std::vector<KernelTime> times;
  guarded([&] {
    shared_->run(inputs, [&](runtime::RunContext& context) { context.profile = &times; });
  });
  return times;
}

NamedTensors Session::observe(const NamedTensors& inputs,
                              const std::function<void(const Observation&)>& observer,
                              const std::vector<std::string>& names) const {
  for (const std::string& name : names) check_observable(shared_->dispatcher->model().graph, name);
  // The caller's code is called after the run, so that it may throw, or use the Session.
  std::vector<Observation> observations;
  const auto watch = [&](runtime::RunContext& context) {
    context.watch = std::make_shared<runtime::Watch>(names.begin(), names.end());
    context.observer = [&](const runtime::Observed& what, const Tensor& tensor) {
      const ir::Origin& node = *what.origin;
      observations.push_back({node.output_names[what.output], node.name, node.op,
                              copy_to_tensor(tensor.dtype(), tensor.shape(), tensor.data())});
    };
  };
  NamedTensors outputs = guarded([&] { return shared_->run(inputs, watch); });
  std::ranges::for_each(observations, observer);
  return outputs;
}

}  // namespace treadle
