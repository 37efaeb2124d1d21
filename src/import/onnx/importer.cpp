#include "import/onnx/importer.h"

#include <algorithm>

#include "core/error.h"
#include "import/onnx/graph_importer.h"
#include "import/onnx/proto/containers.h"

namespace treadle::onnx {
namespace {

TensorInfo info_of(const ValueInfoProto& value) {
  try {
    return {std::string(value.name), data_type_of(value.element_type), value.shape};
  } catch (const Error& error) {
    fail(error.code(), "'{}': {}", value.name, error.what());
  }
}

void check_is_whole(const ModelProto& proto, std::string_view bytes) {
  if (!proto.graph || proto.opsets.empty()) {
    fail(ErrorCode::invalid_model, "{}",
         starts_like_model(bytes) ? "it begins as an ONNX model, but is cut short or damaged"
                                  : "it is not a model in a format that treadle reads");
  }
}

}  // namespace

bool starts_like_model(std::string_view bytes) {
  constexpr char kVersionField = 8;
  return bytes.size() > 1 && bytes[0] == kVersionField && bytes[1] > 0 && bytes[1] < 32;
}

ir::SourceModel import_model(const Bytes& bytes, const std::filesystem::path& path,
                             const Model::Weights& weights) {
  ModelProto proto = parse_model(bytes.view());
  check_is_whole(proto, bytes.view());
  std::deque<std::string> new_names;
  split_containers(*proto.graph, new_names);
  for (FunctionProto& function : proto.functions) split_containers(function.body, new_names);

  ImportContext context{.functions = Functions(proto.functions),
                        .tensors = TensorReader(bytes, path, weights),
                        .budget = ReadingBudget(bytes.view().size())};
  ir::SourceModel model{.graph = import_graph(*proto.graph, proto.opsets, context)};
  context.unsupported.report();

  for (const ValueInfoProto* input : declared_inputs(*proto.graph)) {
    model.inputs.push_back(info_of(*input));
  }
  for (const ValueInfoProto& output : proto.graph->outputs) {
    // People add an inner value to the outputs by its name alone, to look at it.
    model.outputs.push_back(output.element_type == 0 ? TensorInfo{std::string(output.name)}
                                                     : info_of(output));
  }
  const auto standard = proto.opsets.find("");
  model.format =
      standard == proto.opsets.end() ? "ONNX" : fmt::format("ONNX opset {}", standard->second);
  model.initial_state = std::move(context.initial_state);
  model.unseeded_state = context.unseeded_state;
  model.operator_counts = std::move(context.operator_counts);
  model.weight_bytes = context.tensors.total_bytes();
  model.digest = context.tensors.external_digest();
  model.given_weights = context.tensors.given_weights();
  model.metadata = proto.metadata;
  model.metadata.graph_name = proto.graph->name;
  model.metadata.graph_description = proto.graph->description;
  return model;
}

}  // namespace treadle::onnx
