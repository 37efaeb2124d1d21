#include "onnxruntime/provider.h"

#include <optional>

#include "onnxruntime/claim.h"

namespace treadle::plugins::ort {
namespace {

struct SessionReport {
  Report report;
  Options options;  ///< Only its backends and their libraries.
};

// The host makes a session on the caller's thread, and tells no provider when it has finished.
thread_local std::optional<SessionReport> last_session;

Settings settings_of(const OrtSessionOptions& session_options) {
  constexpr std::string_view kPrefix = "ep.treadleexecutionprovider.";
  const Owned<OrtKeyValuePairs> entries(
      get<OrtKeyValuePairs*>(api().GetSessionOptionsConfigEntries, &session_options));
  const char* const* keys = nullptr;
  const char* const* values = nullptr;
  size_t count = 0;
  api().GetKeyValuePairs(entries.get(), &keys, &values, &count);

  Settings settings{Options::from_environment()};
  for (size_t index = 0; index < count; ++index) {
    const std::string_view key = keys[index];
    const std::string_view value = values[index];
    if (key.starts_with(kPrefix)) settings.options.set(key.substr(kPrefix.size()), value);
    if (key == "session.disable_cpu_ep_fallback") settings.may_fall_back = value != "1";
  }
  return settings;
}

Names input_names(const OrtGraph* graph) {
  Names names;
  for (const OrtValueInfo* input :
       get_list<const OrtValueInfo*>(api().Graph_GetNumInputs, api().Graph_GetInputs, graph)) {
    names.emplace(name_of(input));
  }
  return names;
}

std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names;
  for (const OrtValueInfo* value : values) names.emplace_back(name_of(value));
  return names;
}

/// With those in its subgraphs, but without those that stand for our partitions.
size_t count_nodes(const OrtNode* node) {
  size_t count = provider_of(node) == kProviderName ? 0 : 1;
  for (const auto& [name, subgraph] : subgraphs_of(node)) {
    for (const OrtNode* inner : nodes_of(subgraph)) count += count_nodes(inner);
  }
  return count;
}

}  // namespace

Provider::Provider(const OrtSessionOptions& session_options, const OrtLogger& logger)
    : OrtEp{.ort_version_supported = kApiVersion}, settings_(settings_of(session_options)) {
  settings_.options.on_warning = [&logger](const std::string& message) { warn(logger, message); };
  publish_report();

  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* claimed) noexcept {
    return status_of([&] { static_cast<Provider*>(self)->claim_nodes(graph, claimed); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fused_nodes, size_t count,
               OrtNodeComputeInfo** compiled, OrtNode**) noexcept {
    return status_of([&] {
      for (size_t index = 0; index < count; ++index) {
        compiled[index] = static_cast<Provider*>(self)->compile(graphs[index], fused_nodes[index]);
      }
    });
  };
  // The partitions end with the provider.
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo**, size_t) noexcept {};
}

std::string Provider::describe_last_session() {
  if (!last_session) return {};
  return describe(last_session->report, last_session->options, "ONNX Runtime");
}

void Provider::claim_nodes(const OrtGraph* graph, OrtEpGraphSupportInfo* claimed) {
  const auto* parent = get<const OrtNode*>(api().Graph_GetParentNode, graph);
  if (parent != nullptr && is_taken_with_parent(graph, parent)) return;
  checked_inputs_ = parent == nullptr ? input_names(graph) : Names();

  const auto [partitions, left] = claim(graph);
  const OrtNodeFusionOptions fusion = {.ort_version_supported = kApiVersion,
                                       .drop_constant_initializers = true};
  for (const Nodes& nodes : partitions) {
    check(api().GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claimed, nodes.data(), nodes.size(),
                                                              &fusion));
  }
  if (parent != nullptr) return;
  unclaimed_ = {};
  for (const auto& [node, reason] : left) {
    unclaimed_.total += count_nodes(node);
    if (provider_of(node) != kProviderName) unclaimed_.left.try_emplace(operator_of(node), reason);
  }
  publish_report();
}

OrtNodeComputeInfo* Provider::compile(const OrtGraph* graph, const OrtNode* fused_node) {
  const Fragment fragment{graph, nodes_of(graph), outputs_of(fused_node)};
  Operands operands{names_of(inputs_of(fused_node)), names_of(fragment.outputs)};
  const auto& partition = partitions_.emplace_back(std::make_unique<Partition>(
      write_model(fragment, checked_inputs_), std::move(operands), settings_));

  size_t count = 0;
  for (const OrtNode* node : fragment.nodes) count += count_nodes(node);
  compiled_.total += count;
  if (const auto& reason = partition->unsupported_reason()) {
    compiled_.left.try_emplace("a partition", *reason);
  } else {
    compiled_.taken += count;
  }
  publish_report();
  return partition.get();
}

void Provider::publish_report() const {
  Report report = compiled_;
  report.total += unclaimed_.total;
  report.left.insert(unclaimed_.left.begin(), unclaimed_.left.end());
  last_session = {std::move(report),
                  {.backends = settings_.options.backends,
                   .backend_libraries = settings_.options.backend_libraries}};
}

}  // namespace treadle::plugins::ort
