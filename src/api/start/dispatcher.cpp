#include "api/start/dispatcher.h"

#include <utility>

#include "core/guard.h"
#include "execute/inputs.h"
#include "platform/process.h"
#include "platform/threads/fork_barrier.h"

namespace treadle::runtime {
namespace {

/// After this many runs in a row on the chosen plan, the CPU's scratch memory is given up.
constexpr size_t kRunsUntilSettled = 16;

/// The model, as a pointer that keeps `more` alive too.
std::shared_ptr<const ir::SourceModel> together_with(
    const std::shared_ptr<const ir::SourceModel>& model, const std::shared_ptr<const void>& more) {
  using Both = std::pair<std::shared_ptr<const void>, std::shared_ptr<const void>>;
  return {std::make_shared<Both>(model, more), model.get()};
}

std::shared_ptr<PlanWorker> make_worker(const std::shared_ptr<const ir::SourceModel>& model,
                                        const BackendChoice& choice, const Options& options,
                                        const std::shared_ptr<SizeHistories>& histories) {
  const auto open = [=]() -> std::unique_ptr<Executor> {
    backend::BackendEntries entries = choice.open_devices();
    if (entries.empty()) return nullptr;
    entries.insert(entries.end(), choice.immediate.begin(), choice.immediate.end());
    return std::make_unique<Executor>(model, std::move(entries), options, histories);
  };
  return std::make_shared<PlanWorker>(open, options.on_warning);
}

std::map<std::string, Shape> input_shapes(const ir::SourceModel& model, RunContext& context) {
  std::map<std::string, Shape> shapes;
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    shapes[model.inputs[index].name] = context.tensors.inputs()[index].shape();
  }
  return shapes;
}

}  // namespace

void DispatchContext::cancel() {
  control_.cancel();
  run.control.cancel();
}

RunContext& DispatchContext::on(const Executor& executor, bool is_chosen) {
  if (std::exchange(last_executor_, &executor) != &executor) {
    run.workspaces.swap(other_workspaces_);
    runs_since_change_ = 0;
  }
  if (++runs_since_change_ == kRunsUntilSettled && is_chosen) other_workspaces_.clear();
  return run;
}

Dispatcher::Dispatcher(const std::shared_ptr<const ir::SourceModel>& model, const Options& options,
                       const std::function<BackendChoice(const Options&)>& choose)
    : relay_(std::make_shared<CallbackRelay>(options)),
      choice_(choose(relay_->relayed_options())),
      immediate_(model, choice_.immediate, options),
      immediate_hardware_(immediate_.backends().memories().size() > 1 ? Hardware::all
                                                                      : Hardware::cpu),
      fork_count_(fork_count()) {
  const bool has_fixed_shapes = !has_free_axes(model->inputs);
  if (has_fixed_shapes) {
    const UserRun user_run(immediate_hardware_);
    immediate_.prepare({});
  }
  if (!choice_.open_devices) return;
  // The worker may outlive this, with segments of those graphs.
  worker_ = make_worker(together_with(model, carrying_graphs_), choice_, relay_->relayed_options(),
                        immediate_.size_histories());
  if (has_fixed_shapes) worker_->request(WarmUp::preparation({}));
  worker_->start();
}

Dispatcher::~Dispatcher() {
  if (PlanWorker* const worker = this->worker()) worker->stop();
  relay_->disconnect();
}

void Dispatcher::run(DispatchContext& context) {
  context.control_.call({}, [&] {
    PlanWorker* const worker = this->worker();
    deliver_warnings();
    if (worker == nullptr || worker->has_found_no_device()) return run_immediately(context);
    Executor* const chosen = worker->ready_executor();
    if (chosen == nullptr || !run_as_chosen(*chosen, context)) stand_in(*worker, context);
  });
}

Executor& Dispatcher::final_executor() {
  PlanWorker* const worker = this->worker();
  deliver_warnings();
  if (worker == nullptr) return immediate_;
  const std::function<bool()>& should_stop = immediate_.backends().options().should_stop;
  const RunLimits limits = {.should_stop = should_stop ? &should_stop : nullptr};
  Executor* const chosen = RunControl().call(limits, [&] {
    CallbackRelay::ProgressFollower progress(*relay_);
    return worker->finish([&] {
      check_interrupt();
      progress.update();
    });
  });
  deliver_warnings();
  return chosen != nullptr ? *chosen : immediate_;
}

void Dispatcher::prepare(const std::map<std::string, Shape>& shapes) {
  input_types(model().inputs, shapes);  // A wrong name or shape need not wait to be refused.
  Executor& executor = final_executor();
  const UserRun user_run(Hardware::all);
  executor.prepare(shapes);
  has_stood_in_last_ = false;
}

Plan Dispatcher::plan() {
  const bool has_stood_in = has_stood_in_last_;
  Executor& executor = final_executor();
  if (&executor == &immediate_ || !has_stood_in) return executor.plan();
  const Visits visits = worker_->last_rehearsal();
  return visits.empty() ? immediate_.plan() : executor.describe(visits);
}

const CarryingGraph& Dispatcher::carrying_graph(const Carries& carries) {
  const ForkBarrier barrier;
  const std::scoped_lock lock(carrying_graphs_->mutex);
  return carrying_graphs_->graphs.try_emplace(carries, model().graph, carries).first->second;
}

/// A forked child has no worker, and whatever that was changing stays half changed.
PlanWorker* Dispatcher::worker() const {
  return fork_count() == fork_count_ ? worker_.get() : nullptr;
}

void Dispatcher::deliver_warnings() {
  if (!worker_) return;
  if (worker() != nullptr) return relay_->deliver_warnings();
  if (!worker_->has_found_device() || has_warned_of_fork_.test_and_set()) return;
  backend::warn(immediate_.backends().options(),
                "only cpu is used, since the other devices cannot be used after a fork");
}

void Dispatcher::run_immediately(DispatchContext& context) {
  const UserRun user_run(immediate_hardware_);
  check_interrupt();
  immediate_.run(context.on(immediate_, false));
}

bool Dispatcher::run_as_chosen(Executor& chosen, DispatchContext& context) {
  const UserRun user_run(Hardware::all);
  check_interrupt();
  RunContext& run = context.on(chosen, true);
  if (context.needs_final_plan) {
    chosen.run(run);
  } else if (!chosen.run_if_compiled(run)) {
    return false;
  }
  if (!run.watch && has_stood_in_last_) has_stood_in_last_ = false;
  return true;
}

/// The worker hears only of runs that have succeeded, so it is given no inputs on which the model
/// never ends. But a run that was too slow on the CPU may well meet its deadline on a device.
void Dispatcher::stand_in(PlanWorker& worker, DispatchContext& context) {
  try {
    run_immediately(context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::deadline) {
      worker.request(WarmUp::preparation(input_shapes(model(), context.run)));
    }
    throw;
  }
  // The user has the result, whether or not there is the memory to copy the inputs.
  has_stood_in_last_ = attempt([&] {
    guarded([&] {
      const bool has_graph_breaks = immediate_.last_visits().size() > 1;
      worker.request(WarmUp::rehearsal(context.run.tensors, has_graph_breaks));
    });
  });
}

}  // namespace treadle::runtime
