#include "import/tflite/importer.h"

#include <algorithm>

#include "import/names.h"
#include "import/tflite/subgraph_importer.h"
#include "tflite_schema.h"

namespace treadle::tflite {
namespace {

std::string operator_name(const FlatTable& code) {
  const int builtin =
      std::max<int>(code.scalar<std::int8_t>(schema::OperatorCode::deprecated_builtin_code),
                    code.scalar<std::int32_t>(schema::OperatorCode::builtin_code));
  const std::string_view name = schema::builtin_name(builtin);
  if (name == "CUSTOM") return std::string(code.bytes(schema::OperatorCode::custom_code));
  return name.empty() ? fmt::format("builtin {}", builtin) : std::string(name);
}

void make_names_distinct(std::vector<TensorInfo>& tensors) {
  DistinctNames names;
  for (TensorInfo& tensor : tensors) tensor.name = names.next(tensor.name);
}

std::map<std::string, std::int32_t> read_tensor_map(const FlatTable& signature, int field) {
  std::map<std::string, std::int32_t> indices;
  for (const FlatTable& entry : signature.tables(field)) {
    indices.emplace(entry.bytes(schema::TensorMap::name),
                    entry.scalar<std::int32_t>(schema::TensorMap::tensor_index));
  }
  return indices;
}

Signature read_signature(const FlatTable& table) {
  return {std::string(table.bytes(schema::SignatureDef::signature_key)),
          table.scalar<std::uint32_t>(schema::SignatureDef::subgraph_index),
          read_tensor_map(table, schema::SignatureDef::inputs),
          read_tensor_map(table, schema::SignatureDef::outputs)};
}

}  // namespace

bool is_model(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

ir::SourceModel import_model(const Bytes& bytes, size_t subgraph) {
  const FlatTable root = FlatTable::root(bytes.view());
  const auto version = root.scalar<std::uint32_t>(schema::Model::version);
  require(version == schema::kVersion, "its schema has version {}, not {}", version,
          schema::kVersion);

  ir::SourceModel model{.format = "TFLite"};
  ImportContext context{.file = bytes,
                        .buffers = root.tables(schema::Model::buffers),
                        .subgraphs = root.tables(schema::Model::subgraphs),
                        .model = model};
  std::ranges::transform(root.tables(schema::Model::operator_codes),
                         std::back_inserter(context.operator_names), operator_name);
  if (std::ranges::count(context.operator_names, "edgetpu-custom-op") > 0) {
    fail(ErrorCode::unsupported,
         "it is compiled for the Edge TPU; use the model that it came from");
  }
  model.subgraph_count = context.subgraphs.size();
  import_main_graph(context, static_cast<int64_t>(subgraph));
  context.unsupported.report();
  make_names_distinct(model.inputs);
  make_names_distinct(model.outputs);
  std::ranges::transform(root.tables(schema::Model::signature_defs),
                         std::back_inserter(model.signatures), read_signature);
  return model;
}

}  // namespace treadle::tflite
