// A model made ready to run on chosen devices.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "treadle/execution.h"
#include "treadle/model.h"
#include "treadle/options.h"
#include "treadle/plan.h"
#include "treadle/tensor.h"

namespace treadle {

/// Runs one model. Any number of threads may call it at once. Copies share code and state.
///
/// Unless the options name the backends, the CPU serves each run for which the chosen plan is not
/// yet compiled, while a worker does that. `prepare`, `plan`, `profile` and `observe` wait.
class TREADLE_API Session {
 public:
  /// If no input has a free axis, the model is compiled here; else for the first shapes that come.
  explicit Session(const Model& model, const Options& options = {});

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  /// Computes the outputs, in the model's order. They share no memory with anything else.
  NamedTensors run(const NamedTensors& inputs) const;

  /// For runs on bound memory, and for runs that can be cancelled.
  Execution execution() const;

  /// Compiles for these input shapes now, and not at their first run. An input without free axes
  /// may be left out.
  void prepare(const std::map<std::string, Shape>& shapes) const;

  /// The shapes of the outputs for these input shapes, which are given as to `prepare`. It is empty
  /// if only a run can tell. It neither compiles nor waits.
  std::optional<std::vector<Shape>> output_shapes(const std::map<std::string, Shape>& shapes) const;

  /// A model with variables keeps them from `run` to `run`, and those calls take turns. This gives
  /// them their first values again.
  void reset_state() const;

  /// The plan of the last shapes that were run or prepared; before that, of the declared ones with
  /// each free axis taken as 1.
  Plan plan() const;

  /// Runs once, and returns the time of each kernel in order.
  std::vector<KernelTime> profile(const NamedTensors& inputs) const;

  /// A tensor that a node of the model's top-level graph has computed.
  struct Observation {
    std::string name;  ///< The tensor's name in the model's file.
    std::string node;
    std::string op;
    Tensor tensor;
  };

  /// Runs once, and shows `observer` the tensors of these names, or all, in the graph's order. A
  /// tensor that is shown is never fused away, so the kernels around it differ from those of `run`.
  NamedTensors observe(const NamedTensors& inputs,
                       const std::function<void(const Observation&)>& observer,
                       const std::vector<std::string>& names = {}) const;

 private:
  struct TREADLE_HIDDEN Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace treadle
