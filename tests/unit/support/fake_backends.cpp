#include "support/fake_backends.h"

#include <algorithm>

#include "backend/reference/reference_backend.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "util/text.h"

namespace treadle::test {
namespace {

struct FakeMemory final : DeviceMemory {
  FakeMemory(Script& owner, size_t size) : script(owner), bytes(allocate_bytes(size)) {
    ++script.allocations;
    ++script.live_buffers;
  }
  ~FakeMemory() override { --script.live_buffers; }

  void read(void* target, size_t size) const override {
    ++script.downloads;
    if (script.fails_to_download) throw Error(ErrorCode::device, "it cannot be read");
    copy_bytes(target, bytes.get(), size);
  }
  void write(const void* source, size_t size) const override {
    ++script.uploads;
    copy_bytes(bytes.get(), source, size);
  }

  Script& script;
  std::shared_ptr<std::byte> bytes;
};

void fail_if_any(const ir::Graph& graph, const Names& names, const Script& script) {
  for (const ir::Node& node : graph.nodes) {
    if (names.contains(node.origin->name)) throw Error(script.failure, "it is scripted\nto fail");
  }
}

class FakeProgram final : public backend::Program {
 public:
  FakeProgram(Script& script, ir::Graph graph, std::unique_ptr<backend::Program> inner)
      : script_(script), graph_(std::move(graph)), inner_(std::move(inner)) {}

  backend::RunResult run(backend::Workspace& workspace, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs,
                         std::span<backend::Interval> times) const override {
    ++script_.runs;
    std::vector<Tensor> results = reach(outputs, script_.downloads);
    // A failed run may leave anything behind.
    for (Tensor& result : results)
      std::fill_n(static_cast<char*>(result.data()), result.byte_size(), -1);
    fail_if_any(graph_, script_.fails_to_run, script_);
    if (script_.on_run) script_.on_run();
    return inner_->run(workspace, reach(inputs, script_.uploads), results, times);
  }

  const std::vector<backend::KernelInfo>& kernels() const override { return inner_->kernels(); }
  size_t scratch_bytes() const override { return 0; }

  std::unique_ptr<backend::Program> reshape(IntegerSpan symbols) const override {
    return std::make_unique<FakeProgram>(script_, graph_, inner_->reshape(symbols));
  }

 private:
  /// Counts those that have to cross.
  std::vector<Tensor> reach(std::span<const Tensor> tensors, std::atomic<int>& crossings) const {
    std::vector<Tensor> views(tensors.begin(), tensors.end());
    for (Tensor& view : views) {
      if (!view.is_on_device()) {
        if (script_.name != "cpu") ++crossings;
        continue;
      }
      const auto& memory = dynamic_cast<const FakeMemory&>(*Memory::device_of(view));
      if (&memory.script != &script_) throw std::logic_error("another device's memory");
      view = Tensor::view(view.dtype(), view.shape(), memory.bytes.get());
    }
    return views;
  }

  Script& script_;
  ir::Graph graph_;
  std::unique_ptr<backend::Program> inner_;
};

class FakeBackend final : public backend::Backend, backend::MemorySpace {
 public:
  explicit FakeBackend(Script& script) : script_(script) {}

  const Device& device() const override { return device_; }

  backend::Refusals refusals(const ir::Graph& graph) const override {
    backend::Refusals refused;
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      if (script_.refuses.contains(graph.nodes[node].origin->name)) refused[node] = "lacks it";
    }
    return refused;
  }

  backend::Speeds measure() override {
    ++script_.measurements;
    if (script_.fails_to_measure) throw Error(ErrorCode::device, "it is dead");
    check_memory(size_t{1} << 20U, "a probe");
    return script_.speeds;
  }

  std::vector<double> estimate(const ir::Graph& graph,
                               const backend::Speeds& speeds) const override {
    std::vector<double> times = backend::estimate_times(graph, speeds);
    for (size_t index = 0; index < times.size(); ++index) {
      const auto special = script_.special_ms.find(graph.nodes[index].origin->name);
      times[index] += special == script_.special_ms.end() ? script_.node_ms : special->second;
    }
    return times;
  }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    ++script_.compiles;
    if (script_.on_compile) script_.on_compile();
    fail_if_any(graph, script_.fails_to_compile, script_);
    return std::make_unique<FakeProgram>(script_, graph, inner_->compile(graph));
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return inner_->make_workspace();
  }

  const MemorySpace* memory() const override { return script_.name == "cpu" ? nullptr : this; }

  Memory allocate(size_t bytes) const override {
    const auto memory = std::make_shared<FakeMemory>(script_, bytes);
    return {.device = memory.get(), .owner = memory};
  }

  Memory allocate_pinned(size_t /*bytes*/) const override {
    throw Error(ErrorCode::out_of_memory, "it pins nothing");
  }

  bool holds(const DeviceMemory& memory) const override {
    return &dynamic_cast<const FakeMemory&>(memory).script == &script_;
  }

 private:
  Script& script_;
  Device device_{.id = script_.name, .backend = script_.name, .name = script_.name};
  std::unique_ptr<backend::Backend> inner_ = reference::create_backend();
};

}  // namespace

Rig::Rig() : gpu(scripts.emplace_back()), cpu(scripts.emplace_back()) {
  gpu.name = "gpu";
  cpu.name = "cpu";
  model.graph.inputs = {model.graph.add_value()};
  model.inputs = {{.name = "x"}};
  options.on_warning = [this](const std::string& message) { warnings.push_back(message); };
}

ir::ValueId Rig::add(const std::string& name, ir::ValueIds inputs, ir::Composite composite) {
  ir::SourceGraph& graph = model.graph;
  graph.outputs = {graph.add_value()};
  graph.nodes.push_back({std::move(composite), std::move(inputs), graph.outputs,
                         std::make_shared<ir::Origin>(ir::Origin{name, "Op"})});
  return graph.outputs[0];
}

ir::ValueId Rig::add(const std::string& name, ir::ValueIds inputs) {
  return add(name, std::move(inputs), [](const ir::Arguments& in) {
    return in.size() == 1 ? in[0] + 1 : in[0] + in[1] + 1;
  });
}

ir::ValueId Rig::add_chain(const std::vector<std::string>& names, ir::ValueId first) {
  for (const std::string& name : names) first = add(name, {first});
  return first;
}

backend::BackendEntries Rig::make_backends() {
  backend::BackendEntries entries;
  for (Script& script : scripts) {
    entries.push_back(
        {std::make_unique<FakeBackend>(script), {.measurement_cache = cache}, script.watts});
  }
  return entries;
}

ModelRunner& Rig::runner() {
  if (runner_) return *runner_;
  model.outputs.resize(model.graph.outputs.size() - model.initial_state.size());
  executor = std::make_shared<runtime::Executor>(std::make_shared<ir::SourceModel>(model),
                                                 make_backends(), options);
  return runner_.emplace(executor);
}

Numbers Rig::run(const Numbers& input) {
  runner().inputs()[0] = ir::tensor_of(input, DataType::float32, {std::ssize(input)});
  runner().run();
  return ir::numbers_of<double>(runner().outputs()[0]);
}

Plan Rig::plan(int64_t input_size) {
  runner();
  if (input_size > 0) executor->prepare({{"x", {input_size}}});
  return executor->plan();
}

std::string Rig::steps(int64_t input_size) {
  std::vector<std::string> texts;
  for (const Plan::Step& step : plan(input_size).steps) {
    texts.push_back(step.backend + ":");
    for (const Plan::Node& node : step.nodes) texts.back() += " " + node.name;
  }
  return join(texts, " | ");
}

std::string Rig::reason(const std::string& node) {
  for (const Plan::Step& step : plan().steps) {
    const auto found = std::ranges::find(step.nodes, node, &Plan::Node::name);
    if (found != step.nodes.end()) return found->reason;
  }
  return "it is in no step";
}

void Rig::unload() {
  runner_.reset();
  executor.reset();
}

void name_next(const ir::Value& value, const std::string& name) {
  value.builder().set_origin(std::make_shared<ir::Origin>(ir::Origin{name, "Op"}));
}

}  // namespace treadle::test
