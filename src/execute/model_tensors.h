// The tensors that go into a model and come out of it, and the variables that it keeps.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "specialize/carrying_graph.h"

namespace treadle::runtime {

using Tensors = std::vector<Tensor>;

/// Where the caller wants an output.
struct OutputBinding {
  bool may_stay_on_device = false;
  /// Whether it must not share memory with an input, a constant or another output.
  bool must_be_own = false;
  /// It is written in place if that needs no extra copy.
  const Tensor* target = nullptr;

  /// Whether the target overlaps one input. Only an Update of that input may then write to it.
  bool target_is_input = false;

  /// If not null, it is told the output's type before that is computed, and may set the target.
  const std::function<void(const ir::TensorType&)>* on_type = nullptr;
};

/// A model's graph takes its variables as further inputs, and gives their next values as further
/// outputs. This keeps both lists.
class ModelTensors {
 public:
  ModelTensors() = default;

  /// `seed` is for the random numbers to which the model gives none.
  ModelTensors(const ir::SourceModel& model, std::optional<std::uint32_t> seed);

  // One for each of the model's declared inputs or outputs.
  std::span<Tensor> inputs() { return declared(graph_inputs); }
  std::span<OutputBinding> bindings() { return declared(graph_bindings); }
  std::span<Tensor> outputs() { return declared(graph_outputs); }

  /// Makes runs go through that graph, which must outlive this, or if it is null the model's own.
  void use(const CarryingGraph* carrying);
  const CarryingGraph* carrying() const { return carrying_; }

  // One for each of that graph's carries.
  std::span<Tensor> input_extents() { return std::span(graph_inputs).last(extent_count()); }
  std::span<Tensor> output_extents() { return std::span(graph_outputs).last(extent_count()); }

  /// As the model sees them.
  std::vector<ir::TensorType> input_types();

  /// Comes before each run.
  void begin_run();

  /// Gives the variables the values that the last run computed. Until then they are unchanged.
  void commit_variables();
  void reset_variables();
  void release_outputs();

  // The same lists, followed by the variables and then by the extents.
  Tensors graph_inputs;
  std::vector<OutputBinding> graph_bindings;
  Tensors graph_outputs;

 private:
  size_t extent_count() const { return carrying_ != nullptr ? carrying_->carries.size() : 0; }

  template <typename T>
  std::span<T> declared(std::vector<T>& list) const {
    return std::span(list).first(list.size() - initial_variables_.size() - extent_count());
  }
  std::span<Tensor> variables_in(Tensors& list) const {
    return std::span(list).subspan(declared(list).size(), initial_variables_.size());
  }
  std::span<Tensor> variables() { return variables_in(graph_inputs); }

  void set_random_state(size_t variable, std::span<const std::uint32_t> words);

  Tensors initial_variables_;
  const CarryingGraph* carrying_ = nullptr;
  /// The variable that starts from the system's entropy, and the process that has drawn that.
  std::optional<size_t> unseeded_variable_;
  std::int64_t entropy_owner_ = 0;
};

}  // namespace treadle::runtime
