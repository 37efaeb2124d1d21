// Gives each run of a Session to an Executor.
//
// If the user names the backends, there is one. If treadle chooses them, there are two: the
// immediate one on `cpu` alone, and the chosen one on all devices, which a PlanWorker makes ready.
// A run goes to the chosen one unless it would have to compile there. The two share the `cpu`
// backend and its weights. A model's variables are in the caller's context, and so serve both.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "api/start/backend_choice.h"
#include "api/start/callback_relay.h"
#include "api/start/plan_worker.h"
#include "core/undisturbed.h"

namespace treadle::runtime {

/// What one run at a time needs, on either Executor. It must not outlive its Dispatcher.
class DispatchContext {
 public:
  explicit DispatchContext(ModelTensors tensors) : run(std::move(tensors)) {}

  /// The only function that other threads may call.
  void cancel();

  RunContext run;

  /// Whether runs compile the chosen plan if they have to. Set it after Dispatcher::final_executor.
  bool needs_final_plan = false;

 private:
  friend class Dispatcher;

  /// Gives `run` the workspaces of that Executor.
  RunContext& on(const Executor& executor, bool is_chosen);

  RunControl control_;  ///< Notes a cancellation that comes between two Executors' calls.
  const Executor* last_executor_ = nullptr;
  size_t runs_since_change_ = 0;
  decltype(RunContext::workspaces) other_workspaces_;
};

/// Safe to use from many threads, each with its own context. A Session and its Executions share it.
class Dispatcher {
 public:
  /// `choose` gets options whose callbacks any thread may call.
  Dispatcher(const std::shared_ptr<const ir::SourceModel>& model, const Options& options,
             const std::function<BackendChoice(const Options&)>& choose = choose_backends);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  const ir::SourceModel& model() const { return immediate_.model(); }
  ModelTensors make_tensors() const { return immediate_.make_tensors(); }

  /// It lives as long as this does, so that all Executions that carry the same share its segments.
  const CarryingGraph& carrying_graph(const Carries& carries);

  /// It does not commit the variables.
  void run(DispatchContext& context);

  auto output_shapes(const std::map<std::string, Shape>& shapes) {
    return immediate_.output_shapes(shapes);
  }

  // These wait for the worker.
  Executor& final_executor();
  void prepare(const std::map<std::string, Shape>& shapes);
  Plan plan();

 private:
  /// Null if all runs are the immediate Executor's.
  PlanWorker* worker() const;

  void deliver_warnings();
  void run_immediately(DispatchContext& context);
  bool run_as_chosen(Executor& chosen, DispatchContext& context);
  void stand_in(PlanWorker& worker, DispatchContext& context);

  struct CarryingGraphs {
    std::mutex mutex;
    std::map<Carries, CarryingGraph> graphs;
  };

  std::shared_ptr<CarryingGraphs> carrying_graphs_ = std::make_shared<CarryingGraphs>();
  std::shared_ptr<CallbackRelay> relay_;
  BackendChoice choice_;
  Executor immediate_;
  Hardware immediate_hardware_;
  std::shared_ptr<PlanWorker> worker_;
  int fork_count_;
  std::atomic<bool> has_stood_in_last_ = false;  ///< Whether the CPU served the last run.
  std::atomic_flag has_warned_of_fork_;
};

}  // namespace treadle::runtime
