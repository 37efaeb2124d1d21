// What makes an Executor ready for a run that another one has served.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "execute/executor.h"

namespace treadle::runtime {

/// It shares no memory with the caller.
class WarmUp {
 public:
  /// Compiling what is expected for these input shapes, and running nothing.
  static WarmUp preparation(std::map<std::string, Shape> shapes);

  /// A run like the one on these tensors. If the model has graph breaks, their values
  /// decide what is compiled, so they are copied. Else zeros will do.
  static WarmUp rehearsal(const ModelTensors& tensors, bool has_graph_breaks);

  bool is_rehearsal() const { return !std::holds_alternative<Shapes>(inputs_); }

  /// A rehearsal leaves its visits in `context`, even if it fails.
  void apply(Executor& executor, RunContext& context) const;

 private:
  using Shapes = std::map<std::string, Shape>;
  using Inputs = std::variant<Shapes, Types, Tensors>;

  explicit WarmUp(Inputs inputs, const CarryingGraph* carrying = nullptr)
      : inputs_(std::move(inputs)), carrying_(carrying) {}

  Inputs inputs_;
  const CarryingGraph* carrying_;
};

}  // namespace treadle::runtime
