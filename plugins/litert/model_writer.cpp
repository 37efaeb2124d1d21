#include "litert/model_writer.h"

#include <algorithm>
#include <array>

#include "litert/builtin_options.h"
#include "tflite_schema.h"

namespace treadle::plugins::litert {
namespace {

namespace schema = tflite::schema;

/// The schema's TensorType. After the first eleven, the two go in the same order.
std::uint8_t stored_type(host::Type type) {
  constexpr auto kFirstTypes = std::to_array<std::uint8_t>({255, 0, 2, 3, 4, 5, 6, 7, 8, 9, 1});
  const auto code = static_cast<size_t>(type);
  return code < kFirstTypes.size() ? kFirstTypes[code] : code - 1;
}

/// Numbers things in the order in which they first come.
template <typename Key>
class Numbering {
 public:
  int number(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return entry->second;
  }

  const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, int> numbers_;
  std::vector<Key> keys_;
};

class FileWriter {
 public:
  FileWriter(const Graph& graph, Callees& callees) : callees_(callees) {
    graphs_.number(&graph);
    buffers_.number({});  // The first stands for none.
  }

  WrittenModel load() {
    std::vector<TableOffset> subgraphs;
    std::vector<const host::Context*> callees;
    while (subgraphs.size() < graphs_.keys().size()) {
      const Graph& graph = *graphs_.keys()[subgraphs.size()];
      if (!subgraphs.empty()) callees.push_back(graph.context);
      subgraphs.push_back(write_subgraph(graph));
    }
    builder_.Finish(write_root(subgraphs), "TFL3");
    return {Model::load(with_weights()), std::move(callees), has_resources_};
  }

 private:
  using Buffer = std::pair<const std::byte*, size_t>;

  TableWriter table() { return TableWriter(builder_); }

  TableOffset write_root(const std::vector<TableOffset>& subgraphs) {
    std::vector<TableOffset> codes;
    for (const auto& [code, name] : operators_.keys()) {
      codes.push_back(table()
                          .scalar(schema::OperatorCode::builtin_code, code)
                          .list(schema::OperatorCode::custom_code, name)
                          .finish());
    }
    std::vector<TableOffset> buffers;
    for (const auto& [data, size] : buffers_.keys()) {
      buffers.push_back(table()
                            .scalar<std::uint64_t>(schema::Buffer::offset, 0)
                            .scalar<std::uint64_t>(schema::Buffer::size, size)
                            .finish());
    }
    return table()
        .scalar(schema::Model::version, schema::kVersion)
        .list(schema::Model::operator_codes, codes)
        .list(schema::Model::subgraphs, subgraphs)
        .list(schema::Model::buffers, buffers)
        .finish();
  }

  /// The weights follow the FlatBuffer, which could not hold more than 2 GB of them.
  std::vector<std::byte> with_weights() {
    constexpr size_t kAlignment = 64;
    auto* const root = flatbuffers::GetMutableRoot<flatbuffers::Table>(builder_.GetBufferPointer());
    Tables& tables = *root->GetPointer<Tables*>(slot(schema::Model::buffers));
    std::vector<size_t> offsets;
    size_t end = builder_.GetSize();
    for (const auto& [data, size] : buffers_.keys()) {
      end += flatbuffers::PaddingBytes(end, kAlignment);
      tables.GetMutableObject(offsets.size())
          ->SetField<std::uint64_t>(slot(schema::Buffer::offset), end);
      offsets.push_back(std::exchange(end, end + size));
    }
    std::vector<std::byte> file(end);
    std::ranges::copy(std::as_bytes(std::span(builder_.GetBufferPointer(), builder_.GetSize())),
                      file.begin());
    for (size_t index = 0; index < offsets.size(); ++index) {
      const auto& [data, size] = buffers_.keys()[index];
      std::copy_n(data, size, file.data() + offsets[index]);
    }
    return file;
  }

  TableOffset write_subgraph(const Graph& graph) {
    tensors_ = {};
    TableWriter subgraph = table();
    subgraph.list(schema::SubGraph::inputs, renumbered(graph.inputs));
    subgraph.list(schema::SubGraph::outputs, renumbered(graph.outputs));
    std::vector<TableOffset> nodes;
    for (const Node& node : graph.nodes) nodes.push_back(write_node(node));
    std::vector<TableOffset> tensors;
    while (tensors.size() < tensors_.keys().size()) {  // One may name others as its scales.
      tensors.push_back(write_tensor(*graph.context, tensors_.keys()[tensors.size()]));
    }
    return subgraph.list(schema::SubGraph::operators, nodes)
        .list(schema::SubGraph::tensors, tensors)
        .finish();
  }

  int renumbered(int tensor) { return tensor < 0 ? tensor : tensors_.number(tensor); }

  Indices renumbered(std::span<const int> tensors) {
    Indices indices;
    for (const int tensor : tensors) indices.push_back(renumbered(tensor));
    return indices;
  }

  TableOffset write_node(const Node& node) {
    const auto renumber = [&](int subgraph) { return graphs_.number(&callees_.at(subgraph)); };
    return table()
        .scalar(schema::Operator::opcode_index, operators_.number({node.code, node.name}))
        .list(schema::Operator::inputs, renumbered(node.inputs))
        .list(schema::Operator::outputs, renumbered(node.outputs))
        .list(schema::Operator::intermediates, renumbered(node.intermediates))
        .child(schema::Operator::builtin_options, write_options(builder_, node, renumber))
        .list(schema::Operator::custom_options, node.custom_options)
        .finish();
  }

  TableOffset write_tensor(const host::Context& context, int index) {
    if (static_cast<size_t>(index) >= context.tensors_size) refuse("a tensor of it is missing");
    const host::Tensor& tensor = context.tensors[index];
    has_resources_ |= tensor.type == host::Type::resource;
    const std::string name = tensor.name != nullptr ? tensor.name : "";
    return table()
        .list(schema::Tensor::name, name + "#" + std::to_string(index))
        .scalar(schema::Tensor::type, stored_type(tensor.type))
        .list(schema::Tensor::shape, elements(tensor.dims))
        .scalar(schema::Tensor::buffer, buffer_of(tensor))
        .scalar<std::uint8_t>(schema::Tensor::is_variable, tensor.is_variable)
        .child(schema::Tensor::quantization, write_quantization(tensor))
        .child(schema::Tensor::sparsity, write_sparsity(tensor.sparsity))
        .finish();
  }

  int buffer_of(const host::Tensor& tensor) {
    if (tensor.allocation_type != host::AllocationType::constant) return 0;
    if (tensor.data == nullptr && tensor.bytes > 0) refuse("its weights are not loaded");
    return buffers_.number({static_cast<const std::byte*>(tensor.data), tensor.bytes});
  }

  TableOffset write_quantization(const host::Tensor& tensor) {
    const auto [type, params] = tensor.quantization;
    switch (type) {
      case host::QuantizationType::none: return {};
      case host::QuantizationType::affine:
        return write_affine(*static_cast<const host::AffineQuantization*>(params));
      case host::QuantizationType::blockwise:
        return write_blockwise(*static_cast<const host::BlockwiseQuantization*>(params));
    }
    refuse("its kind of quantisation is not supported");
  }

  TableOffset write_affine(const host::AffineQuantization& affine) {
    const std::span<const int> zero_points = elements(affine.zero_point);
    return table()
        .list(schema::Quantization::scale, elements(affine.scale))
        .list(schema::Quantization::zero_point,
              std::vector<std::int64_t>(zero_points.begin(), zero_points.end()))
        .scalar(schema::Quantization::quantized_dimension, affine.quantized_dimension)
        .finish();
  }

  TableOffset write_blockwise(const host::BlockwiseQuantization& blocks) {
    TableWriter details = table();
    details.scalar(schema::Blockwise::scales, renumbered(blocks.scale));
    details.scalar(schema::Blockwise::block_size, blocks.blocksize);
    // A file without zero points leaves the field at 0.
    if (blocks.zero_point > 0) {
      details.scalar(schema::Blockwise::zero_points, renumbered(blocks.zero_point));
    }
    return table()
        .scalar(schema::Quantization::details_type, schema::Blockwise::kDetailsType)
        .child(schema::Quantization::details, details.finish())
        .finish();
  }

  TableOffset write_sparsity(const host::Sparsity* sparsity) {
    if (sparsity == nullptr) return {};
    std::vector<TableOffset> dimensions;
    for (const auto& axis : std::span(sparsity->dim_metadata, sparsity->dim_metadata_size)) {
      TableWriter dimension = table();
      dimension.scalar<std::uint8_t>(schema::SparseDimension::format, axis.format);
      dimension.scalar(schema::SparseDimension::dense_size, axis.dense_size);
      add_index_vector(dimension, schema::SparseDimension::array_segments, axis.array_segments);
      add_index_vector(dimension, schema::SparseDimension::array_indices, axis.array_indices);
      dimensions.push_back(dimension.finish());
    }
    return table()
        .list(schema::Sparsity::traversal_order, elements(sparsity->traversal_order))
        .list(schema::Sparsity::block_map, elements(sparsity->block_map))
        .list(schema::Sparsity::dim_metadata, dimensions)
        .finish();
  }

  /// `field` is that of a union, whose type comes just before it.
  void add_index_vector(TableWriter& dimension, int field, const host::IntArray* indices) {
    constexpr std::uint8_t kInt32Vector = 1;
    dimension.scalar(field - 1, kInt32Vector);
    dimension.child(field, table().list(0, elements(indices)).finish());
  }

  Callees& callees_;
  FlatBuilder builder_;
  Numbering<const Graph*> graphs_;
  Numbering<std::pair<int, std::string>> operators_;
  Numbering<Buffer> buffers_;
  Numbering<int> tensors_;  ///< Of the subgraph that is being written.
  bool has_resources_ = false;
};

}  // namespace

WrittenModel write_model(const Graph& graph, Callees& callees) {
  return FileWriter(graph, callees).load();
}

}  // namespace treadle::plugins::litert
