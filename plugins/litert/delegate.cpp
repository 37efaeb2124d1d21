// The functions that the host calls. No exception leaves them.
#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include "common/report.h"
#include "litert/claim.h"
#include "litert/settings.h"
#include "treadle/error.h"

namespace treadle::plugins::litert {
namespace {

/// What this thread's delegates have taken since it last asked. The host applies a delegate to one
/// subgraph after another, and does not say which is the last.
struct Tally {
  Report report;
  Options options;  ///< Only the backends and their libraries.
};
thread_local Tally tally;

/// Calls `action`, and tells `report` why if it fails. Each caller gives that to the host.
template <typename Action, typename Reporter>
bool succeeds(const Action& action, const Reporter& report) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception& error) {
    report(error.what());
  } catch (...) {
    report("an unknown failure");
  }
  return false;
}

template <typename Action>
host::Status status_of(host::Context* context, const Action& action) noexcept {
  const auto report = [&](const char* why) { context->ReportError(context, "treadle: %s", why); };
  return succeeds(action, report) ? host::Status::ok : host::Status::error;
}

/// What the host keeps for each node that replaces a partition.
using Kernel = std::shared_ptr<Partition>;

/// Any number of interpreters may share one, on any threads.
class Delegate {
 public:
  explicit Delegate(Settings settings) : settings_(std::move(settings)) {}

  static Delegate& behind(const host::Delegate* handle) {
    return *static_cast<Delegate*>(handle->data);
  }
  host::Delegate* handle() { return &handle_; }

 private:
  void apply(host::Context& context) {
    const std::scoped_lock lock(mutex_);
    const Graph graph = read_graph(context);
    tally.options.backends = settings_.options.backends;
    tally.options.backend_libraries = settings_.options.backend_libraries;
    tally.report.total += graph.nodes.size();
    if (is_inside_a_partition(context)) {
      tally.report.taken += graph.nodes.size();
      return;
    }
    Claim claim = claim_nodes(graph, settings_.options);
    if (!settings_.may_leave_nodes && !claim.left.empty()) {
      const auto& [name, reason] = *claim.left.begin();
      refuse("the fallback to LiteRT is disabled, and " + name + " would need it: " + reason);
    }
    for (const auto& [first_node, partition] : claim.partitions) made_.push_back(partition);
    waiting_ = std::move(claim.partitions);
    const host::Status status = context.ReplaceNodeSubsetsWithDelegateKernels(
        &context, kRegistration, host::make_array(claim.nodes).get(), &handle_);
    waiting_.clear();
    check(status, "replace its nodes");
    tally.report.taken += claim.nodes.size();
    tally.report.left.merge(claim.left);
  }

  bool is_inside_a_partition(const host::Context& subgraph) {
    std::erase_if(made_, [](const auto& partition) { return partition.expired(); });
    return std::ranges::any_of(made_, [&](const auto& made) {
      const Kernel partition = made.lock();
      return partition && partition->contains(subgraph);
    });
  }

  /// The host calls it within `apply`.
  static void* make_kernel(host::Context* context, const char* buffer, size_t /*length*/) {
    const auto& params = *reinterpret_cast<const host::DelegateParams*>(buffer);
    std::unique_ptr<Kernel> kernel;
    status_of(context, [&] {
      const int first_node = elements(params.nodes_to_replace).front();
      kernel = std::make_unique<Kernel>(behind(params.delegate).waiting_.at(first_node));
    });
    return kernel.release();
  }

  static void free_kernel(host::Context* /*context*/, void* kernel) {
    const std::unique_ptr<Kernel> owner(static_cast<Kernel*>(kernel));
  }

  template <void (Partition::*kStep)()>
  static host::Status call_kernel(host::Context* context, host::Node* node) {
    if (node->user_data == nullptr) return host::Status::error;  // `make_kernel` has told why.
    return status_of(context, [&] { std::invoke(kStep, *static_cast<Kernel*>(node->user_data)); });
  }

  static host::Status apply_to(host::Context* context, host::Delegate* handle) {
    return status_of(context, [&] { behind(handle).apply(*context); });
  }

  static const host::Registration kRegistration;

  Settings settings_;
  host::Delegate handle_{.data = this, .Prepare = apply_to, .flags = host::kAllowDynamicTensors};
  std::mutex mutex_;
  std::map<int, Kernel> waiting_;  ///< By their first node, until the host has asked for them.
  std::vector<std::weak_ptr<Partition>> made_;
};

const host::Registration Delegate::kRegistration = {.init = make_kernel,
                                                    .free = free_kernel,
                                                    .prepare = call_kernel<&Partition::prepare>,
                                                    .invoke = call_kernel<&Partition::invoke>,
                                                    .custom_name = "TreadleDelegate",
                                                    .version = 1};

}  // namespace

// Python declares the count as an int, and the C header as a size_t. The low half suits both.
extern "C" TREADLE_API host::Delegate* tflite_plugin_create_delegate(
    const char* const* names, const char* const* values, int count,
    void (*report_error)(const char*)) {
  std::unique_ptr<Delegate> delegate;
  const auto create = [&] {
    std::map<std::string, std::string> given;
    for (int index = 0; index < count; ++index) given[names[index]] = values[index];
    delegate = std::make_unique<Delegate>(read_settings(given));
    tally = {};
  };
  const auto report = [&](const char* why) {
    if (report_error != nullptr) report_error(why);
  };
  return succeeds(create, report) ? delegate.release()->handle() : nullptr;
}

/// Python calls it with null after a failure to create one.
extern "C" TREADLE_API void tflite_plugin_destroy_delegate(host::Delegate* handle) {
  const std::unique_ptr<Delegate> owner(handle != nullptr ? &Delegate::behind(handle) : nullptr);
}

/// One line on what treadle has taken, on this thread, since the last call or the last new
/// delegate. It is valid until the thread's next call.
extern "C" TREADLE_API const char* treadle_litert_report() {
  thread_local std::string line;
  const auto write = [] {
    const Tally taken = std::exchange(tally, {});
    line = describe(taken.report, taken.options, "LiteRT");
  };
  return succeeds(write, [](const char*) {}) ? line.c_str() : "";
}

}  // namespace treadle::plugins::litert
