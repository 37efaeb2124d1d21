// Everything that a run changes. Each concurrent run has its own, and reuses it for the next.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/run_control.h"
#include "execute/model_tensors.h"
#include "execute/tensor_pool.h"
#include "specialize/segment_cache.h"
#include "treadle/plan.h"

namespace treadle::runtime {

/// A segment, and how often a run goes through it.
struct Visit {
  BoundSegment segment;  ///< As it ran last.
  double repeats = 1;
};
using Visits = std::vector<Visit>;

/// What a CompiledSegment runs with, for one set of values of its symbols.
struct Reshaped {
  Integers symbols;
  Types slot_types;
  std::vector<std::shared_ptr<const backend::Program>> programs;  ///< One for each partition.
  Tensors tables;
};

/// It must not outlive the Executor that it is used with.
struct RunContext {
  RunContext() = default;
  explicit RunContext(ModelTensors model_tensors) : tensors(std::move(model_tensors)) {}

  ModelTensors tensors;
  RunControl control;

  /// The scratch memory of each backend, made when it is first needed.
  std::vector<std::unique_ptr<backend::Workspace>> workspaces;
  TensorPool pool;

  /// For each segment with symbols, the few shapes that it had last, the latest first.
  std::map<std::weak_ptr<const CompiledSegment>, std::vector<Reshaped>, std::owner_less<>> reshaped;

  /// A CompiledSegment's working lists. They are kept here so that a run allocates nothing.
  struct Copy {
    Tensor tensor;
    bool exists = false;
  };
  std::vector<Copy> copies;
  Tensors arguments;
  Tensors results;

  Visits visits;

  /// If false, the run ends at the first segment that is not compiled yet.
  bool may_compile = true;
  OnMiss on_miss() const { return may_compile ? OnMiss::specialize : OnMiss::give_null; }

  /// What its runs have spent on compiling, in all.
  double compile_milliseconds = 0;

  /// If not null, receives the time of each kernel.
  std::vector<KernelTime>* profile = nullptr;

  /// If not null, `observer` is shown these tensors.
  WatchPointer watch;
  std::function<void(const Observed&, const Tensor&)> observer;
};

}  // namespace treadle::runtime
