#include "treadle/tflite.h"

#include "core/error.h"
#include "core/guard.h"
#include "import/tflite/importer.h"
#include "import/tflite/tensors.h"
#include "tflite_schema.h"

namespace treadle {
namespace {

std::vector<TfliteTensor> list_subgraph(const Bytes& file, size_t subgraph) {
  namespace schema = tflite::schema;
  require(tflite::is_model(file.view()), "it is not a TFLite file");
  const FlatTable root = FlatTable::root(file.view());
  const std::vector<FlatTable> buffers = root.tables(schema::Model::buffers);
  const std::vector<FlatTable> subgraphs = root.tables(schema::Model::subgraphs);
  if (subgraph >= subgraphs.size()) {
    fail(ErrorCode::invalid_argument, "there is no subgraph {}; the model has {}", subgraph,
         subgraphs.size());
  }

  std::vector<TfliteTensor> tensors;
  const std::vector<FlatTable> tables = subgraphs[subgraph].tables(schema::SubGraph::tensors);
  for (size_t index = 0; index < tables.size(); ++index) {
    attempt([&] {
      tflite::TensorDescription tensor = tflite::describe_tensor(tables[index], buffers, file);
      tensor.info.stored = TensorInfo::Stored{static_cast<std::int32_t>(index),
                                              {tensor.shape.begin(), tensor.shape.end()}};
      const Encoding& encoding = tensor.encoding;
      tensors.push_back({tensor.info, encoding.scales, encoding.zero_points, encoding.axis});
    });
  }
  return tensors;
}

}  // namespace

std::vector<TfliteTensor> list_tflite_tensors(std::span<const std::byte> file,
                                              std::size_t subgraph) {
  const std::string_view contents(reinterpret_cast<const char*>(file.data()), file.size());
  return guarded([&] { return list_subgraph(Bytes::copy_of(contents), subgraph); });
}

}  // namespace treadle
