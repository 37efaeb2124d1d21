// What an Execution holds: a context of its own, and the tensors that are bound to it.
#pragma once

#include <optional>
#include <vector>

#include "api/carried_state.h"
#include "api/start/dispatcher.h"
#include "treadle/execution.h"

namespace treadle {

class Execution::Contents {
 public:
  explicit Contents(std::shared_ptr<runtime::Dispatcher> dispatcher);

  void bind(std::string_view name, Tensor tensor);
  void bind_on_demand(std::string_view name, std::function<Tensor(const Shape&)> allocator);
  Tensor allocate(std::string_view name, const std::optional<Shape>& shape);
  void keep_on_device(std::string_view name);
  void carry(std::string_view output, std::string_view input);
  void run();
  void run(const NamedTensors& inputs);
  void reset_state();
  const Tensor& output(std::string_view name);

  runtime::DispatchContext& context() { return context_; }

 private:
  const ir::SourceModel& model() const { return dispatcher_->model(); }
  const TensorInfo& info_of(std::string_view name) const;
  size_t input_index(std::string_view name) const;

  /// Throws if it is carried.
  size_t output_index(std::string_view name) const;
  runtime::ModelTensors& tensors() { return context_.run.tensors; }
  /// Waits for the worker. From then on, no run is left to the CPU while the plan is compiled.
  const runtime::BackendSet& use_final_plan();
  /// Forgets where that output was to go.
  void unbind(size_t output);
  void choose_targets();
  void choose_target(size_t output);
  void fill_targets();

  std::shared_ptr<runtime::Dispatcher> dispatcher_;
  runtime::DispatchContext context_;
  std::vector<bool> is_bound_;                  ///< For each input.
  std::vector<std::optional<Tensor>> targets_;  ///< For each output.
  /// For each output that is bound on demand, what gets its target in each run.
  std::vector<std::function<void(const ir::TensorType&)>> demands_;
  runtime::CarriedState state_;
  bool has_new_carries_ = false;
  bool has_outputs_ = false;
};

}  // namespace treadle
