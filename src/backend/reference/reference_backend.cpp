#include "backend/reference/reference_backend.h"

#include "backend/common/shared_cache.h"
#include "core/error.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "eval/evaluate.h"
#include "ir/symbolic_graph.h"
#include "stopwatch.h"

namespace treadle::reference {
namespace {

class ReferenceProgram final : public backend::Program {
 public:
  explicit ReferenceProgram(const ir::Graph& graph)
      : symbolic_(is_symbolic(graph) ? graph : ir::Graph()),
        graph_(at_hints(graph)),
        uses_(count_uses(graph_)) {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      kernels_.push_back({"reference", {index}});
    }
  }

  void load_constants(backend::SharedCache<Tensor>& weights) {
    for (const ir::ValueInfo& value : graph_.values) {
      const ir::ConstantPointer& constant = value.constant;
      constants_.push_back(constant ? weights.get(constant->key, constant->load) : nullptr);
    }
  }

  backend::RunResult run(backend::Workspace& /*workspace*/, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs,
                         std::span<backend::Interval> times) const override {
    std::vector<Tensor> values(graph_.values.size());
    std::vector<int> uses_left = uses_;
    for (size_t index = 0; index < inputs.size(); ++index) {
      values[graph_.inputs[index]] = inputs[index];
    }
    const Stopwatch stopwatch;
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      check_interrupt();
      const double start = stopwatch.milliseconds();
      run_node(graph_.nodes[index], values, uses_left);
      if (!times.empty()) times[index] = {start, stopwatch.milliseconds()};
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Tensor& result = values[graph_.outputs[index]];
      copy_bytes(outputs[index].data(), result.data(), result.byte_size());
    }
    return backend::RunResult::complete;
  }

  const std::vector<backend::KernelInfo>& kernels() const override { return kernels_; }

  /// It plans no memory: each value is allocated when it is computed, and freed once it is read.
  size_t scratch_bytes() const override {
    std::vector<int> uses_left = uses_;
    size_t live = 0;
    size_t most = 0;
    for (const ir::Node& node : graph_.nodes) {
      for (const ir::ValueId output : node.outputs) live += graph_.type(output).byte_size();
      most = std::max(most, live);
      for (const ir::ValueId input : node.inputs) {
        const bool is_computed = graph_.values[input].producer != ir::kNone;
        if (--uses_left[input] == 0 && is_computed) live -= graph_.type(input).byte_size();
      }
    }
    return most;
  }

  std::unique_ptr<backend::Program> reshape(IntegerSpan symbols) const override {
    auto program = std::make_unique<ReferenceProgram>(at_symbols(symbolic_, symbols));
    program->constants_ = constants_;
    return program;
  }

 private:
  void run_node(const ir::Node& node, std::vector<Tensor>& values,
                std::vector<int>& uses_left) const {
    std::vector<Tensor> arguments;
    for (const ir::ValueId input : node.inputs) {
      arguments.push_back(constants_[input] ? *constants_[input] : values[input]);
      if (--uses_left[input] == 0) values[input] = {};
    }
    try {
      const std::vector<Tensor> results = eval::evaluate(node.op, arguments);
      for (size_t index = 0; index < results.size(); ++index) {
        values[node.outputs[index]] = results[index];
      }
    } catch (const Error& error) {
      throw node.origin->blame(error);
    }
  }

  ir::Graph symbolic_;
  ir::Graph graph_;
  std::vector<int> uses_;
  std::vector<std::shared_ptr<const Tensor>> constants_;
  std::vector<backend::KernelInfo> kernels_;
};

Device describe_device() {
  return {.id = "reference",
          .backend = "reference",
          .name = "Reference kernels",
          .kind = "cpu",
          .details = "slow and plain, for checking the others"};
}

class ReferenceBackend final : public backend::Backend {
 public:
  const Device& device() const override { return device_; }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    auto program = std::make_unique<ReferenceProgram>(graph);
    program->load_constants(weights_);
    return program;
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return std::make_unique<backend::Workspace>();
  }

 private:
  Device device_ = describe_device();
  backend::SharedCache<Tensor> weights_;
};

class ReferenceFactory final : public backend::Factory {
 public:
  std::string_view name() const override { return "reference"; }
  std::string_view arm_nn_name() const override { return "CpuRef"; }
  std::vector<Device> devices() const override { return {describe_device()}; }
  bool is_default(const Device& /*device*/) const override { return false; }

  Maker configure(const Options& options, backend::OwnOptions& /*own*/) const override {
    return [&options, settings = backend::settings_of(options)](const Device&) {
      return backend::BackendEntry{create_backend(),
                                   with_cache(settings, options, options.cache_file)};
    };
  }
};

}  // namespace

const backend::Factory& factory() {
  static const ReferenceFactory instance;
  return instance;
}

std::unique_ptr<backend::Backend> create_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace treadle::reference
