#include "backend/opencl/opencl_backend.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "backend/common/work.h"
#include "backend/opencl/codegen/generate.h"
#include "backend/opencl/compile/compiler.h"
#include "backend/opencl/compile/rules.h"
#include "backend/opencl/execute/program.h"
#include "backend/opencl/execute/scan_program.h"
#include "backend/opencl/execute/workspace.h"
#include "ir/symbolic_graph.h"

namespace treadle::opencl {
namespace {

class OpenClBackend final : public backend::Backend, backend::MemorySpace {
 public:
  OpenClBackend(DeviceInfo device, backend::Settings settings)
      : device_(std::move(device)), settings_(std::move(settings)) {}

  const Device& device() const override { return device_.description; }

  backend::Refusals refusals(const ir::Graph& graph) const override {
    backend::Refusals refused;
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      if (auto reason = unsupported_reason(graph, graph.nodes[node], device_.traits)) {
        refused[node] = std::move(*reason);
      }
    }
    return refused;
  }

  bool needs_own_program(const ir::Node& node) const override {
    const auto* scan = ir::as<ir::Scan>(node);
    return scan != nullptr && !work_group_operations(*scan, device_.traits);
  }

  /// A Scan in one work-group has no launches to pay for, but only one compute unit.
  std::vector<double> estimate(const ir::Graph& graph,
                               const backend::Speeds& speeds) const override {
    const double operation_ms =
        kScanSlowness * speeds.operation_ms * static_cast<double>(device_.traits.compute_units);
    std::vector<double> times = backend::estimate_times(graph, speeds);
    for (size_t index = 0; index < times.size(); ++index) {
      const auto* scan = ir::as<ir::Scan>(graph.nodes[index]);
      if (scan == nullptr) continue;
      if (const std::optional<double> step = work_group_operations(*scan, device_.traits)) {
        const auto steps = static_cast<double>(step_count(graph, graph.nodes[index]));
        times[index] = speeds.launch_ms + steps * *step * operation_ms;
      }
    }
    return times;
  }

  backend::Speeds measure() override {
    knows_speed_ = true;
    const backend::Speeds speeds = backend::measure_speeds(*this);
    device_.traits.operation_nanoseconds = speeds.operation_ms * 1e6;
    settings_.measurement_cache->store_value(speed_key(), device_.traits.operation_nanoseconds);
    return speeds;
  }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    if (!knows_speed_ && may_take_long(graph)) learn_speed();
    if (!compiler_) compiler_.emplace(context(), device_, settings_);
    // The planner has asked this for the hints. Here it guards the same for the other sizes.
    if (const backend::Refusals refused = refusals(graph); !refused.empty()) {
      fail(ErrorCode::internal, "it was given a node, though it {}", refused.begin()->second);
    }
    if (graph.nodes.size() != 1 || !needs_own_program(graph.nodes[0])) {
      return std::make_unique<Program>(*context(), ShapedExecutable(compiler_->compile(graph)));
    }
    const ir::Graph& body = *std::get<ir::Scan>(graph.nodes[0].op).body;
    return std::make_unique<ScanProgram>(
        *context(), graph, ShapedExecutable(compiler_->compile(body, Compiler::Scope::scan_body)),
        compiler_->steps_between_waits(body));
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return std::make_unique<Workspace>(context());
  }

  const MemorySpace* memory() const override { return this; }

  Memory allocate(size_t bytes) const override { return DeviceBuffer::allocate(context(), bytes); }

  Memory allocate_pinned(size_t bytes) const override {
    if (device_.traits.imports_host_memory) {
      const auto shared = std::make_shared<SharedMemory>(context(), bytes);
      return {.host = shared->data(), .owner = shared};
    }
    if (device_.traits.shares_host_memory) return allocate_importable(bytes);
    const auto pinned = std::make_shared<PinnedMemory>(context(), bytes);
    return {.host = pinned->data(), .owner = pinned};
  }

  /// A device has one context for as long as any of its buffers lives.
  bool holds(const DeviceMemory& memory) const override {
    const auto* buffer = dynamic_cast<const DeviceBuffer*>(&memory);
    return buffer != nullptr && buffer->context().device() == device_.id;
  }

 private:
  Hash speed_key() const { return hash_of("operation", device_.identity()); }

  /// Whether a launch would come near its limit if the device were much slower than is assumed.
  bool may_take_long(const ir::Graph& graph) const {
    constexpr double kMargin = 5;
    const Traits& traits = device_.traits;
    if (std::isinf(traits.max_launch_nanoseconds)) return false;
    const ir::Graph hinted = at_hints(graph);
    return std::ranges::any_of(hinted.nodes, [&](const ir::Node& node) {
      return backend::work_of(hinted, node).operations * traits.operation_nanoseconds * kMargin >
             traits.max_launch_nanoseconds;
    });
  }

  void learn_speed() {
    if (const auto known = settings_.measurement_cache->find_value<double>(speed_key())) {
      device_.traits.operation_nanoseconds = *known;
      knows_speed_ = true;
    } else {
      measure();
    }
  }

  /// Made at first use, so that a model which stays on the CPU does not wait for the driver.
  std::shared_ptr<const Context> context() const {
    const std::scoped_lock lock(mutex_);
    if (!context_) context_ = Context::of(device_);
    return context_;
  }

  DeviceInfo device_;
  backend::Settings settings_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const Context> context_;
  std::optional<Compiler> compiler_;
  bool knows_speed_ = false;
};

}  // namespace

std::unique_ptr<backend::Backend> create_backend(const DeviceInfo& device,
                                                 const backend::Settings& settings) {
  return std::make_unique<OpenClBackend>(device, settings);
}

}  // namespace treadle::opencl
