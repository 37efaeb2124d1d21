// Each message has a `read_field`, with the field numbers of onnx.proto.
#include "import/onnx/proto/proto.h"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "core/error.h"
#include "core/limits.h"

namespace treadle::onnx {
namespace {

using protozero::pbf_wire_type;

/// Each subgraph is a message within an attribute within a node, and holds types five deep.
constexpr int64_t kDeepestMessage = 3 * kNestingLimit.maximum + 6;

/// One field of a message. protozero only asserts a field's wire type, so that is checked here.
class Field {
 public:
  Field(std::string_view message, int depth)
      : reader_(message.data(), message.size()), depth_(depth) {}

  bool next() { return reader_.next(); }
  std::uint32_t number() const { return reader_.tag(); }
  void skip() { reader_.skip(); }

  int64_t integer() {
    expect(pbf_wire_type::varint);
    return reader_.get_int64();
  }

  std::string_view text() {
    expect(pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  bool is_packed() const { return reader_.wire_type() == pbf_wire_type::length_delimited; }

  void append_integers(Integers& list) {
    if (!is_packed()) return list.push_back(integer());
    for (const int64_t value : reader_.get_packed_int64()) list.push_back(value);
  }

  void append_floats(std::vector<double>& list) {
    if (is_packed()) {
      for (const float value : reader_.get_packed_float()) list.push_back(value);
    } else {
      expect(pbf_wire_type::fixed32);
      list.push_back(reader_.get_float());
    }
  }

  void append_double(std::vector<double>& list) {
    expect(pbf_wire_type::fixed64);
    list.push_back(reader_.get_double());
  }

  /// The first field, before `next`, of the message that this field holds.
  Field open() {
    if (depth_ == kDeepestMessage) kNestingLimit.refuse();
    return {text(), depth_ + 1};
  }

 private:
  void expect(pbf_wire_type type) const {
    if (reader_.wire_type() != type) throw protozero::unknown_pbf_wire_type_exception();
  }

  protozero::pbf_reader reader_;
  int depth_;
};

struct StringPair {
  std::string_view key;
  std::string_view value;
};

struct OpsetId {
  std::string_view domain;
  int64_t version = 0;
};

// TypeProto, its Tensor and TensorShapeProto each only wrap the next, and fill one ValueInfoProto.
struct TypeProto : ValueInfoProto {
  bool is_sequence = false;
};
struct TensorTypeProto : ValueInfoProto {};
struct ShapeProto : std::vector<Dimension> {};

template <typename Message>
Message read(Field field);

template <typename Message>
Message nested(Field& field) {
  return read<Message>(field.open());
}

std::string_view domain_name(std::string_view name) { return name == "ai.onnx" ? "" : name; }

void read_field(Field& field, StringPair& pair) {
  switch (field.number()) {
    case 1: pair.key = field.text(); break;
    case 2: pair.value = field.text(); break;
    default: field.skip();
  }
}

void read_field(Field& field, OpsetId& opset) {
  switch (field.number()) {
    case 1: opset.domain = domain_name(field.text()); break;
    case 2: opset.version = field.integer(); break;
    default: field.skip();
  }
}

void add_opset(Field& field, Opsets& opsets) {
  const auto [domain, version] = nested<OpsetId>(field);
  opsets[domain] = std::max(opsets[domain], version);
}

void read_field(Field& field, TensorProto& tensor) {
  // Packed floats are laid out just as raw data is, so they too can stay in the file.
  const bool holds_floats = field.number() == 4 || field.number() == 10;
  if (holds_floats && field.is_packed()) {
    tensor.bytes = field.text();
    return;
  }
  switch (field.number()) {
    case 1: field.append_integers(tensor.dims); break;
    case 2: tensor.data_type = field.integer(); break;
    case 4: field.append_floats(tensor.reals); break;
    case 5:
    case 7:
    case 11: field.append_integers(tensor.integers); break;
    case 8: tensor.name = field.text(); break;
    case 9: tensor.bytes = field.text(); break;
    case 10: field.append_double(tensor.reals); break;
    case 13: {
      const auto [key, value] = nested<StringPair>(field);
      tensor.external[key] = value;
      break;
    }
    case 14: tensor.is_marked_external = field.integer() != 0; break;
    default: field.skip();
  }
}

void read_field(Field& field, AttributeProto& attribute) {
  switch (field.number()) {
    case 1: attribute.name = field.text(); break;
    case 2:
    case 7: field.append_floats(attribute.reals); break;
    case 3:
    case 8: field.append_integers(attribute.integers); break;
    case 4:
    case 9: attribute.texts.push_back(field.text()); break;
    case 5: attribute.tensor = nested<TensorProto>(field); break;
    case 6: attribute.graph = std::make_shared<GraphProto>(nested<GraphProto>(field)); break;
    case 14: attribute.names_sequence = nested<TypeProto>(field).is_sequence; break;
    case 21: attribute.reference = field.text(); break;
    default: field.skip();
  }
}

void read_field(Field& field, NodeProto& node) {
  switch (field.number()) {
    case 1: node.inputs.push_back(field.text()); break;
    case 2: node.outputs.push_back(field.text()); break;
    case 3: node.name = field.text(); break;
    case 4: node.op_type = field.text(); break;
    case 5: node.attributes.push_back(nested<AttributeProto>(field)); break;
    case 7: node.domain = domain_name(field.text()); break;
    case 8: node.overload = field.text(); break;
    default: field.skip();
  }
}

void read_field(Field& field, Dimension& dimension) {
  switch (field.number()) {
    case 1:  // Some converters write -1 for a free axis.
      if (const int64_t size = field.integer(); size >= 0) dimension.size = size;
      break;
    case 2: dimension.name = field.text(); break;
    default: field.skip();
  }
}

void read_field(Field& field, ShapeProto& shape) {
  if (field.number() != 1) return field.skip();
  kRankLimit.check(std::ssize(shape) + 1);
  shape.push_back(nested<Dimension>(field));
}

void read_field(Field& field, TensorTypeProto& type) {
  switch (field.number()) {
    case 1: type.element_type = field.integer(); break;
    case 2: type.shape = nested<ShapeProto>(field); break;
    default: field.skip();
  }
}

void read_field(Field& field, TypeProto& type) {
  if (field.number() == 4) type.is_sequence = true;
  if (field.number() != 1) return field.skip();
  type = {nested<TensorTypeProto>(field)};
}

void read_field(Field& field, ValueInfoProto& value) {
  switch (field.number()) {
    case 1: value.name = field.text(); break;
    case 2: {
      auto type = nested<TypeProto>(field);
      value = {value.name, type.element_type, std::move(type.shape)};
      break;
    }
    default: field.skip();
  }
}

void read_field(Field& field, GraphProto& graph) {
  switch (field.number()) {
    case 1: graph.nodes.push_back(nested<NodeProto>(field)); break;
    case 2: graph.name = field.text(); break;
    case 5: graph.initializers.push_back(nested<TensorProto>(field)); break;
    case 10: graph.description = field.text(); break;
    case 11: graph.inputs.push_back(nested<ValueInfoProto>(field)); break;
    case 12: graph.outputs.push_back(nested<ValueInfoProto>(field)); break;
    case 15:
      field.skip();
      fail(ErrorCode::unsupported, "it has sparse initializers, which are not supported");
    default: field.skip();
  }
}

void read_field(Field& field, FunctionProto& function) {
  switch (field.number()) {
    case 1: function.name = field.text(); break;
    case 4: function.body.inputs.push_back({field.text()}); break;
    case 5: function.body.outputs.push_back({field.text()}); break;
    case 6: function.parameters.push_back(field.text()); break;
    case 7: function.body.nodes.push_back(nested<NodeProto>(field)); break;
    case 9: add_opset(field, function.opsets); break;
    case 10: function.domain = domain_name(field.text()); break;
    case 11: function.defaults.push_back(nested<AttributeProto>(field)); break;
    case 13: function.overload = field.text(); break;
    default: field.skip();
  }
}

void read_field(Field& field, ModelProto& model) {
  switch (field.number()) {
    case 1: model.ir_version = field.integer(); break;
    case 2: model.metadata.producer = field.text(); break;
    case 4: model.metadata.domain = field.text(); break;
    case 5: model.metadata.version = field.integer(); break;
    case 6: model.metadata.description = field.text(); break;
    case 7: model.graph = nested<GraphProto>(field); break;
    case 8: add_opset(field, model.opsets); break;
    case 14: {
      const auto [key, value] = nested<StringPair>(field);
      model.metadata.properties[std::string(key)] = value;
      break;
    }
    case 25: model.functions.push_back(nested<FunctionProto>(field)); break;
    default: field.skip();
  }
}

/// A node takes far more room here than in the file, so they are counted before they are read.
void reserve_nodes(Field field, std::uint32_t number, GraphProto& graph) {
  int64_t count = 0;
  for (; field.next(); field.skip()) count += field.number() == number ? 1 : 0;
  kNodeLimit.check(count);
  graph.nodes.reserve(count);
}

/// A tool that moves a tensor's elements into the model may leave their former location behind.
void drop_stale_location(TensorProto& tensor) {
  const bool has_elements =
      !tensor.bytes.empty() || !tensor.reals.empty() || !tensor.integers.empty();
  if (has_elements && !tensor.is_marked_external) tensor.external.clear();
}

template <typename Message>
Message read(Field field) {
  Message message;
  if constexpr (std::is_same_v<Message, GraphProto>) reserve_nodes(field, 1, message);
  if constexpr (std::is_same_v<Message, FunctionProto>) reserve_nodes(field, 7, message.body);
  while (field.next()) read_field(field, message);
  if constexpr (std::is_same_v<Message, TensorProto>) drop_stale_location(message);
  return message;
}

}  // namespace

ModelProto parse_model(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little, "weights are used as they are stored");
  try {
    auto model = read<ModelProto>(Field(bytes, 0));
    // These came before a model could name an opset, when there was only the first.
    if (model.ir_version == 1 || model.ir_version == 2) model.opsets.try_emplace("", 1);
    return model;
  } catch (const protozero::exception&) {
    return {};
  }
}

}  // namespace treadle::onnx
