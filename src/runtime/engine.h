// Running source graphs on a set of backends: each stage is compiled when a run first reaches it.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "runtime/stage.h"

namespace treadle::runtime {

using Tensors = std::vector<Tensor>;

Types types_of(const Tensors& tensors);

/// Safe to use from many threads, each with its own Execution.
class Engine {
 public:
  /// `loop_timeout` is in seconds.
  Engine(backend::Backends backends, double loop_timeout)
      : backends_(std::move(backends)), loop_timeout_(loop_timeout) {}

  /// The first stage for these inputs. The graph must outlive the Engine.
  StagePointer prepare(const ir::SourceGraph& graph, const Types& input_types);

  /// `constants` stand in for those of the graph's last inputs for which they are not null. The
  /// outputs share no memory with anything else.
  Tensors run(const ir::SourceGraph& graph, Tensors inputs, Execution& execution,
              std::span<const ir::ConstantPointer> constants = {});

  Plan describe(const std::vector<StagePointer>& stages) const;

 private:
  /// Takes the question's subjects off the end of `values`, and puts a loop's results there.
  Answer answer(const Question& question, Tensors& values, Execution& execution);
  Tensors run_loop(const Question& question, Tensors inputs, Execution& execution);

  /// `key` stands for the graph, its input types and all answers so far.
  StagePointer stage_for(Hash key, const ir::SourceGraph& graph,
                         const std::function<Checkpoint()>& start);
  StagePointer find(Hash key);

  backend::Backends backends_;
  double loop_timeout_;
  std::mutex compiling_;
  std::mutex cache_mutex_;
  std::list<std::pair<Hash, StagePointer>> cache_;  ///< The most recently used first.
};

}  // namespace treadle::runtime
