// Running source graphs on a set of backends: each stage is compiled when a run first reaches it.
#pragma once

#include <list>
#include <mutex>
#include <vector>

#include "runtime/stage.h"

namespace treadle::runtime {

/// Safe to use from many threads, each with its own Execution.
class Engine {
 public:
  explicit Engine(backend::Backends backends) : backends_(std::move(backends)) {}

  /// The first stage for these inputs. The graph must outlive the Engine.
  StagePointer prepare(const ir::SourceGraph& graph, std::vector<ir::TensorType> input_types);

  /// The outputs share no memory with anything else.
  std::vector<Tensor> run(const ir::SourceGraph& graph, std::vector<Tensor> inputs,
                          Execution& execution);

  Plan describe(const std::vector<StagePointer>& stages) const;

 private:
  /// `key` stands for the graph, its input types and all answers so far.
  StagePointer stage_for(Hash key, const ir::SourceGraph& graph,
                         const std::function<Checkpoint()>& start);
  StagePointer find(Hash key);

  backend::Backends backends_;
  std::mutex compiling_;
  std::mutex cache_mutex_;
  std::list<std::pair<Hash, StagePointer>> cache_;  ///< The most recently used first.
};

}  // namespace treadle::runtime
