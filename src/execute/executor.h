// Runs one model on a set of backends. It is what a Session and its Executions share.
//
// A run goes from segment to segment. Each is specialised and compiled when a run first reaches it,
// and found in the SegmentCache after that.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "execute/segment_compiler.h"

namespace treadle::runtime {

/// Safe to use from many threads, each with its own RunContext.
class Executor {
 public:
  Executor(std::shared_ptr<const ir::SourceModel> model, backend::BackendEntries backends,
           const Options& options,
           std::shared_ptr<SizeHistories> histories = std::make_shared<SizeHistories>())
      : model_(std::move(model)),
        backends_(std::move(backends), options),
        segments_(std::move(histories)),
        compiler_(backends_, segments_) {}

  const ir::SourceModel& model() const { return *model_; }
  const BackendSet& backends() const { return backends_; }
  const std::shared_ptr<SizeHistories>& size_histories() const { return segments_.histories(); }

  /// For a new RunContext.
  ModelTensors make_tensors() const { return {*model_, backends_.options().seed}; }

  /// Compiles the segments that a run on inputs of these shapes is expected to go through.
  void prepare(const std::map<std::string, Shape>& shapes);

  /// Nothing if a graph break comes first.
  std::optional<std::vector<Shape>> output_shapes(const std::map<std::string, Shape>& shapes);

  /// Computes the outputs of `context.tensors` from its inputs. It does not commit the variables.
  void run(RunContext& context);

  /// The same, but it returns false, and no outputs, where it would have to compile a segment.
  [[nodiscard]] bool run_if_compiled(RunContext& context);

  /// A run for the sake of what it compiles. It has no deadline, and does not count as the last
  /// run. Its visits stay in the context.
  void rehearse(RunContext& context);

  /// Of the last run or preparation.
  Plan plan();
  Visits last_visits();

  Plan describe(const Visits& visits) { return compiler_.describe(visits); }

 private:
  /// The inputs and outputs of one segment, or of one source graph.
  struct Operands {
    std::span<const Tensor> inputs;
    std::span<const OutputBinding> bindings;
    Tensors& outputs;
  };

  /// Calls `action` with the segment in which a run on inputs of these shapes starts.
  template <typename Action>
  auto with_first_segment(const std::map<std::string, Shape>& shapes, const Action& action);

  /// Tells the context the time that any compiling has taken.
  CompiledSegmentPointer compiled_for(RunContext& context, const BoundSegment& segment,
                                      const GraphCall& call, MemoryId entry);

  void prepare_tree(const Successor& root, const GraphCall& call, MemoryId entry, double repeats,
                    Visits& visits);

  // Those that run give false or nothing if `context.may_compile` has stopped them.
  bool run_model(RunContext& context, std::optional<double> deadline);
  void keep_visits(RunContext& context);

  /// Runs all the segments of the model's graph or, at the graph break `loop`, of that loop's body.
  bool run_graph(const GraphBreak* loop, const GraphCall& call, Operands operands,
                 RunContext& context);

  /// Runs the segment that `find` gives, whose inputs are in `memory`. It leaves that at the memory
  /// which has the results.
  template <typename Find>
  std::optional<BoundSegment> run_segment(const Find& find, const GraphCall& call, MemoryId& memory,
                                          const Operands& operands, Tensors& carried,
                                          RunContext& context);

  /// Returns false if the guards of its compiled form do not admit these symbols.
  bool run_compiled(const BoundSegment& segment, CompiledSegmentPointer& compiled,
                    const Operands& operands, RunContext& context);
  /// Takes the subjects of the graph break off the end of `values`, and puts a loop's results
  /// there.
  std::optional<ResolvedValue> resolve(const BoundSegment& segment, MemoryId memory,
                                       Tensors& values, RunContext& context);

  // These are in loops.cpp.
  std::optional<Tensors> run_loop(const BoundSegment& segment, GraphCall call, Tensors inputs,
                                  RunContext& context);
  void move_invariants(const CompiledSegment& body, const GraphCall& call, Tensors& inputs,
                       RunContext& context) const;

  RunLimits limits(std::optional<double> deadline) const;

  std::shared_ptr<const ir::SourceModel> model_;
  BackendSet backends_;
  SegmentCache segments_;
  SegmentCompiler compiler_;
  std::mutex mutex_;
  Visits last_visits_;
};

}  // namespace treadle::runtime
