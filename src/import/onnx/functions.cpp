#include "import/onnx/functions.h"

#include "core/error.h"
#include "core/limits.h"
#include "import/onnx/node_origin.h"
#include "import/onnx/operators.h"

namespace treadle::onnx {

Functions::Functions(const std::vector<FunctionProto>& functions) {
  for (const FunctionProto& function : functions) {
    functions_.try_emplace({function.domain, function.name, function.overload}, &function);
  }
}

// If a model defines an operator that is built in, the built-in one is used, as it is faster.
const FunctionProto* Functions::find(const NodeProto& node) const {
  const auto found = functions_.find({node.domain, node.op_type, node.overload});
  if (found == functions_.end() || operator_table().contains(qualified_name(node))) return nullptr;
  return found->second;
}

int64_t Functions::count_nodes(const GraphProto& graph, int depth) {
  kNestingLimit.check(depth);
  int64_t count = 0;
  for (const NodeProto& node : graph.nodes) {
    try {
      kNodeLimit.check(count += count_nodes(node, depth));
    } catch (const Error& error) {
      throw origin_of(node)->blame(error);
    }
  }
  return count;
}

int64_t Functions::count_nodes(const NodeProto& node, int depth) {
  int64_t count = 1;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph) count += count_nodes(*attribute.graph, depth + 1);
  }
  const FunctionProto* function = find(node);
  if (function == nullptr) return count;
  const auto [entry, is_new] = node_counts_.try_emplace(function);
  if (is_new) entry->second = count_nodes(function->body, depth + 1);
  require(entry->second.has_value(), "its function calls itself");
  return count + *entry->second;
}

}  // namespace treadle::onnx
