#include "import/tflite/tensor_list.h"

#include "core/guard.h"
#include "import/tflite/tensors.h"
#include "tflite_schema.h"

namespace treadle::tflite {

std::vector<TfliteTensor> list_tensors(std::string_view file, size_t subgraph) {
  const std::vector<FlatTable> subgraphs = FlatTable::root(file).tables(schema::Model::subgraphs);
  const std::vector<FlatTable> tables = subgraphs.at(subgraph).tables(schema::SubGraph::tensors);
  std::vector<TfliteTensor> tensors;
  for (size_t index = 0; index < tables.size(); ++index) {
    attempt([&] {
      TensorDescription tensor = describe_without_constant(tables[index]);
      tensor.info.stored = TensorInfo::Stored{static_cast<std::int32_t>(index),
                                              {tensor.shape.begin(), tensor.shape.end()}};
      const Encoding& encoding = tensor.encoding;
      tensors.push_back({tensor.info, encoding.scales, encoding.zero_points, encoding.axis});
    });
  }
  return tensors;
}

}  // namespace treadle::tflite
