// Nodes of the host's graph that treadle runs in one go, directly on the host's tensors.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "litert/model_writer.h"
#include "treadle/session.h"

namespace treadle::plugins::litert {

class Partition {
 public:
  /// The graph's variable tensors must be among both its inputs and its outputs. `is_settled` says
  /// that the present shapes of the inputs are real ones, not placeholders. Throws if treadle
  /// cannot run the graph.
  Partition(const Graph& graph, WrittenModel written, Options options, bool is_settled);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  /// Whether that subgraph runs as a part of this, and so never by itself.
  bool contains(const host::Context& subgraph) const;

  /// Sizes the outputs. The host calls it whenever the shape of an input may have changed.
  void prepare();

  void invoke();

 private:
  using Shapes = std::map<std::string, Shape>;

  host::Tensor& tensor(int index) const { return context_.tensors[index]; }
  Shapes present_shapes() const;

  /// Makes a Session for any shapes of these ranks.
  void open(const Shapes& shapes);
  void change_shapes(Shapes shapes);

  void resize(host::Tensor& output, const Shape& shape) const;
  Tensor output_memory(size_t output, const Shape& shape) const;

  host::Context& context_;
  Indices inputs_;
  Indices outputs_;
  WrittenModel written_;
  Options options_;
  std::optional<Session> session_;
  std::optional<Execution> execution_;
  bool has_run_ = false;

  Shapes input_shapes_;
  std::optional<std::vector<Shape>> output_shapes_;  ///< Empty if only a run can tell.
  std::vector<std::optional<void*>> bound_inputs_;   ///< The host may move them between runs.
};

}  // namespace treadle::plugins::litert
