#include "litert/host_graph.h"

#include <dlfcn.h>

#include "tflite_schema.h"
#include "treadle/error.h"

namespace treadle::plugins::litert {
namespace {

std::string operator_name(const host::Registration& registration) {
  const std::string_view name = tflite::schema::builtin_name(registration.builtin_code);
  if (name == "CUSTOM" && registration.custom_name != nullptr) return registration.custom_name;
  return name.empty() ? "builtin " + std::to_string(registration.builtin_code) : std::string(name);
}

template <typename Function>
const void* library_of(Function* function) {
  Dl_info info{};
  return dladdr(reinterpret_cast<const void*>(function), &info) != 0 ? info.dli_fbase : nullptr;
}

/// A Context has no version. An older one ends before these functions, and data lies in their
/// place.
bool shows_subgraphs(const host::Context& context) {
  const void* const library = library_of(context.GetExecutionPlan);
  return library != nullptr && library_of(context.AcquireSubgraphContext) == library &&
         library_of(context.ReleaseSubgraphContext) == library;
}

}  // namespace

void check(host::Status status, const std::string& action) {
  if (status != host::Status::ok) throw Error(ErrorCode::internal, "LiteRT failed to " + action);
}

void refuse(const std::string& reason) { throw Error(ErrorCode::unsupported, reason); }

Graph read_graph(host::Context& context) {
  host::IntArray* plan = nullptr;
  check(context.GetExecutionPlan(&context, &plan), "list its nodes");
  Graph graph{&context};
  for (const int index : elements(plan)) {
    host::Node* node = nullptr;
    host::Registration* registration = nullptr;
    check(context.GetNodeAndRegistration(&context, index, &node, &registration), "show a node");
    graph.nodes.push_back({index,
                           registration->builtin_code,
                           operator_name(*registration),
                           elements(node->inputs),
                           elements(node->outputs),
                           elements(node->intermediates),
                           node->builtin_data,
                           {static_cast<const char*>(node->custom_initial_data),
                            static_cast<size_t>(node->custom_initial_data_size)}});
  }
  return graph;
}

const Graph& Callees::at(int index) {
  if (const auto known = graphs_.find(index); known != graphs_.end()) return known->second;
  if (!shows_subgraphs(caller_)) refuse("this TFLite is too old to show its subgraphs");
  host::Context* context = nullptr;
  check(caller_.AcquireSubgraphContext(&caller_, index, &context), "show a subgraph");
  if (context == &caller_) refuse("its subgraph calls itself");
  Graph graph = read_graph(*context);
  check(caller_.ReleaseSubgraphContext(&caller_, index), "take a subgraph back");

  if (!file_) file_ = ModelFile::behind(caller_);
  if (!file_) file_ = ModelFile::behind(*context);
  if (!file_) refuse("the inputs and outputs of its subgraphs are unknown");
  graph.inputs = file_->inputs(index);
  graph.outputs = file_->outputs(index);
  return graphs_.emplace(index, std::move(graph)).first->second;
}

std::optional<size_t> Callees::subgraph_count() const {
  return file_ ? std::optional(file_->subgraph_count()) : std::nullopt;
}

}  // namespace treadle::plugins::litert
