// A part of a model whose shapes are all known, compiled into steps. Most models are one stage.
#pragma once

#include <optional>
#include <vector>

#include "plan/partition.h"
#include "runtime/execution.h"
#include "runtime/specialize.h"

namespace treadle::runtime {

class Stage {
 public:
  Stage(Specialization specialization, const backend::Backends& backends);

  /// An output may be one of the inputs, a constant's own tensor, or the same as another output.
  std::vector<Tensor> run(std::vector<Tensor> inputs, Execution& execution) const;

  /// Whether `run` gives that output in memory that nothing else holds.
  bool is_fresh(size_t output) const { return outputs_[output].is_fresh; }

  const std::optional<Question>& question() const { return question_; }

  /// Appends its steps, and raises the scratch memory of each backend to what it needs.
  void describe(std::vector<Plan::Step>& steps, std::vector<size_t>& scratch_bytes) const;

 private:
  struct CompiledStep {
    plan::Step step;
    const backend::Backend* backend;
    std::unique_ptr<backend::Program> program;
  };

  struct Output {
    ir::ValueId value;
    std::optional<Tensor> constant;
    bool is_fresh;
  };

  static void run_step(const CompiledStep& compiled, std::span<const Tensor> inputs,
                       std::span<Tensor> outputs, Execution& execution);

  ir::ValueIds inputs_;
  std::vector<CompiledStep> steps_;
  std::vector<Output> outputs_;
  std::optional<Question> question_;
};

}  // namespace treadle::runtime
