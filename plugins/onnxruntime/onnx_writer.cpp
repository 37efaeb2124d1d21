#include "onnxruntime/onnx_writer.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <unordered_set>

#include "treadle/error.h"

namespace treadle::plugins::ort {
namespace {

using Message = protozero::pbf_writer;

// The numbers of the fields in onnx.proto.
namespace model_field {
enum { ir_version = 1, graph = 7, opset_import = 8 };
}
namespace graph_field {
enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
}
namespace node_field {
enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7 };
}
namespace attribute_field {
enum { name = 1, f = 2, i = 3, s = 4, t = 5, g = 6, floats = 7, ints = 8, strings = 9, type = 20 };
}
namespace tensor_field {
enum { dims = 1, data_type = 2, name = 8, raw_data = 9, external_data = 13, data_location = 14 };
}
/// Opsets, entries of external data, values, tensor types and axes all have just these two.
enum { kFirstField = 1, kSecondField = 2 };

/// From this version on, only an initializer that can be overridden is listed as an input.
constexpr std::int64_t kOldestIrVersion = 4;

void add_text(Message& message, int field, std::string_view text) {
  message.add_string(field, text.data(), text.size());
}

void add_external_entry(Message& tensor, std::string_view key, std::string_view value) {
  Message entry(tensor, tensor_field::external_data);
  add_text(entry, kFirstField, key);
  add_text(entry, kSecondField, value);
}

/// The host numbers the types as ONNX does, up to those that it added out of turn.
int onnx_code(ONNXTensorElementDataType type) {
  constexpr int kUint2 = 25;
  constexpr int kInt2 = 26;
  constexpr int kFloat8E8M0 = 24;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2) return kUint2;
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2) return kInt2;
  return type > ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2 ? kFloat8E8M0 : static_cast<int>(type);
}

int onnx_code(const OrtTensorTypeAndShapeInfo* tensor) {
  return onnx_code(get<ONNXTensorElementDataType>(api().GetTensorElementType, tensor));
}

void add_header(Message& message, const HostTensor& tensor) {
  for (const std::int64_t size : tensor.shape) message.add_int64(tensor_field::dims, size);
  message.add_int32(tensor_field::data_type, onnx_code(tensor.type));
}

void add_raw_data(Message& tensor, std::span<const std::byte> bytes) {
  tensor.add_bytes(tensor_field::raw_data, reinterpret_cast<const char*>(bytes.data()),
                   bytes.size());
}

void add_inline_tensor(Message& graph, std::string_view name, const HostTensor& elements) {
  Message tensor(graph, graph_field::initializer);
  add_text(tensor, tensor_field::name, name);
  add_header(tensor, elements);
  add_raw_data(tensor, elements.bytes());
}

/// Small tensors stay within the file, where the host's shape inference can read them.
bool is_large(const HostTensor& tensor) {
  constexpr size_t kMaxInlineBytes = 1024;
  return tensor.bytes().size() > kMaxInlineBytes;
}

void add_shape(Message& tensor_type, const OrtTensorTypeAndShapeInfo* tensor) {
  const auto sizes = get_list<std::int64_t>(api().GetDimensionsCount, api().GetDimensions, tensor);
  const auto names =
      get_list<const char*>(api().GetDimensionsCount, api().GetSymbolicDimensions, tensor);
  // A Message that stays empty is dropped, and these two may be empty.
  std::string shape;
  for (size_t index = 0; index < sizes.size(); ++index) {
    std::string axis;
    if (sizes[index] >= 0) {
      Message(axis).add_int64(kFirstField, sizes[index]);
    } else if (*names[index] != '\0') {
      Message(axis).add_string(kSecondField, names[index]);
    }
    Message(shape).add_message(kFirstField, axis);
  }
  tensor_type.add_message(kSecondField, shape);
}

/// What is no tensor gets no type: within a graph the type follows, and at its border it is
/// refused.
void add_value(Message& graph, int field, const OrtValueInfo* value, bool with_shape) {
  Message message(graph, field);
  add_text(message, kFirstField, name_of(value));
  const OrtTensorTypeAndShapeInfo* tensor = tensor_type_of(value);
  if (tensor == nullptr) return;
  Message type(message, kSecondField);
  Message tensor_type(type, kFirstField);
  tensor_type.add_int32(kFirstField, onnx_code(tensor));
  if (with_shape && api().TensorTypeAndShape_HasShape(tensor)) add_shape(tensor_type, tensor);
}

template <typename Element>
std::vector<Element> read_attribute(const OrtOpAttr* attribute, OrtOpAttrType type) {
  size_t bytes = 0;
  // The host tells the size by failing.
  const Owned<OrtStatus> too_small(api().ReadOpAttr(attribute, type, nullptr, 0, &bytes));
  std::vector<Element> elements(bytes / sizeof(Element));
  if (bytes > 0) check(api().ReadOpAttr(attribute, type, elements.data(), bytes, &bytes));
  return elements;
}

/// ONNX's codes for the types of attributes are the numbers of their fields, less one.
void add_type(Message& attribute, int field) {
  attribute.add_enum(attribute_field::type, field - 1);
}

/// Returns the field that holds the value.
int add_attribute_value(Message& message, const OrtOpAttr* attribute) {
  const auto type = get<OrtOpAttrType>(api().OpAttr_GetType, attribute);
  switch (type) {
    case ORT_OP_ATTR_INT:
    case ORT_OP_ATTR_INTS: {
      const int field = type == ORT_OP_ATTR_INT ? attribute_field::i : attribute_field::ints;
      for (const auto x : read_attribute<std::int64_t>(attribute, type))
        message.add_int64(field, x);
      return field;
    }
    case ORT_OP_ATTR_FLOAT:
    case ORT_OP_ATTR_FLOATS: {
      const int field = type == ORT_OP_ATTR_FLOAT ? attribute_field::f : attribute_field::floats;
      for (const float x : read_attribute<float>(attribute, type)) message.add_float(field, x);
      return field;
    }
    case ORT_OP_ATTR_STRING: {
      const auto text = read_attribute<char>(attribute, type);
      add_text(message, attribute_field::s, {text.data(), text.size()});
      return attribute_field::s;
    }
    case ORT_OP_ATTR_STRINGS: {
      const auto texts = read_attribute<char>(attribute, type);  // Each ends with a null.
      for (size_t start = 0; start < texts.size(); start += std::strlen(&texts[start]) + 1) {
        add_text(message, attribute_field::strings, &texts[start]);
      }
      return attribute_field::strings;
    }
    case ORT_OP_ATTR_TENSOR: {
      const Owned<OrtValue> value(
          get<OrtValue*>(api().OpAttr_GetTensorAttributeAsOrtValue, attribute));
      const HostTensor elements(value.get());
      Message tensor(message, attribute_field::t);
      add_header(tensor, elements);
      add_raw_data(tensor, elements.bytes());
      return attribute_field::t;
    }
    default: throw Error(ErrorCode::unsupported, "the host does not show one of its attributes");
  }
}

void add_opsets(Message& model, const OrtGraph* graph) {
  const auto count = get<size_t>(api().Graph_GetNumOperatorSets, graph);
  std::vector<const char*> domains(count);
  std::vector<std::int64_t> versions(count);
  check(api().Graph_GetOperatorSets(graph, domains.data(), versions.data(), count));
  for (size_t index = 0; index < count; ++index) {
    Message opset(model, model_field::opset_import);
    add_text(opset, kFirstField, domains[index]);
    opset.add_int64(kSecondField, versions[index]);
  }
}

class ModelWriter {
 public:
  ModelWriter(bool is_outline, const Names& checked_inputs)
      : is_outline_(is_outline), checked_inputs_(checked_inputs) {}

  OnnxModel write(const Fragment& fragment) && {
    Message model(result_.file);
    const auto version = get<std::int64_t>(api().Graph_GetOnnxIRVersion, fragment.graph);
    model.add_int64(model_field::ir_version, std::max(version, kOldestIrVersion));
    add_opsets(model, fragment.graph);
    add_fragment(model, fragment);
    return std::move(result_);
  }

 private:
  void add_fragment(Message& model, const Fragment& fragment) {
    Message graph(model, model_field::graph);
    add_text(graph, graph_field::name, "partition");
    std::unordered_set<std::string_view> known;
    for (const OrtNode* node : fragment.nodes) {
      for (const OrtValueInfo* value : values_read_by(node)) {
        if (known.insert(name_of(value)).second) add_source(graph, value);
      }
      add_node(graph, node);
      for (const OrtValueInfo* value : outputs_of(node)) known.insert(name_of(value));
    }
    for (const auto& [name, elements] : moved_) add_tensor(graph, name, elements);
    for (const OrtValueInfo* value : fragment.outputs) {
      add_value(graph, graph_field::output, value, false);
    }
  }

  void add_source(Message& graph, const OrtValueInfo* value) {
    if (is_constant(value)) return add_initializer(graph, value);
    const bool is_checked = checked_inputs_.contains(name_of(value));
    add_value(graph, graph_field::input, value, is_checked);
    if (const OrtValue* initial = is_checked ? initializer_of(value) : nullptr) {
      add_initializer(graph, value);
      result_.defaults.emplace_back(name_of(value), initial);
    }
  }

  static const OrtValue* initializer_of(const OrtValueInfo* value) {
    return get<const OrtValue*>(api().ValueInfo_GetInitializerValue, value);
  }

  void add_initializer(Message& graph, const OrtValueInfo* value) {
    if (!is_outline_) return add_tensor(graph, name_of(value), HostTensor(initializer_of(value)));
    Message tensor(graph, graph_field::initializer);
    add_text(tensor, tensor_field::name, name_of(value));
    tensor.add_int64(tensor_field::dims, 0);
    tensor.add_int32(tensor_field::data_type, onnx_code(tensor_type_of(value)));
  }

  void add_tensor(Message& graph, std::string_view name, const HostTensor& elements) {
    if (!is_large(elements)) return add_inline_tensor(graph, name, elements);
    Message tensor(graph, graph_field::initializer);
    add_text(tensor, tensor_field::name, name);
    add_header(tensor, elements);
    const std::string location = "weight" + std::to_string(result_.weights.size());
    result_.weights.emplace(location, elements.bytes());
    add_external_entry(tensor, "location", location);
    add_external_entry(tensor, "length", std::to_string(elements.bytes().size()));
    tensor.add_enum(tensor_field::data_location, 1);
  }

  /// The host takes external tensors from memory only in a main graph, so large ones move there.
  void add_subgraph_initializer(Message& graph, const OrtValueInfo* value) {
    if (is_outline_) return add_initializer(graph, value);
    new_names_.erase(name_of(value));
    const HostTensor elements(initializer_of(value));
    if (!is_large(elements) || get<bool>(api().ValueInfo_IsGraphOutput, value)) {
      return add_inline_tensor(graph, name_of(value), elements);
    }
    const std::string name = "treadle's weight " + std::to_string(moved_.size());
    new_names_[name_of(value)] = name;
    moved_.emplace_back(name, elements);
  }

  std::string_view name_to_read(const OrtValueInfo* value) const {
    const auto renamed = new_names_.find(name_of(value));
    return renamed == new_names_.end() ? name_of(value) : renamed->second;
  }

  void add_node(Message& graph, const OrtNode* node) {
    Message message(graph, graph_field::node);
    for (const auto* input : inputs_of(node)) {
      add_text(message, node_field::input, name_to_read(input));
    }
    for (const auto* output : outputs_of(node)) {
      add_text(message, node_field::output, name_of(output));
    }
    add_text(message, node_field::name, get<const char*>(api().Node_GetName, node));
    add_text(message, node_field::op_type, get<const char*>(api().Node_GetOperatorType, node));
    add_text(message, node_field::domain, get<const char*>(api().Node_GetDomain, node));
    for (const OrtOpAttr* attribute :
         get_list<const OrtOpAttr*>(api().Node_GetNumAttributes, api().Node_GetAttributes, node)) {
      if (get<OrtOpAttrType>(api().OpAttr_GetType, attribute) == ORT_OP_ATTR_GRAPH) continue;
      Message written(message, node_field::attribute);
      add_text(written, attribute_field::name, get<const char*>(api().OpAttr_GetName, attribute));
      add_type(written, add_attribute_value(written, attribute));
    }
    for (const auto& [name, subgraph] : subgraphs_of(node)) {
      Message written(message, node_field::attribute);
      add_text(written, attribute_field::name, name);
      add_type(written, attribute_field::g);
      add_subgraph(written, subgraph);
    }
  }

  void add_subgraph(Message& attribute, const OrtGraph* subgraph) {
    const auto values = [&](auto count, auto fill) {
      return get_list<const OrtValueInfo*>(count, fill, subgraph);
    };
    Message graph(attribute, attribute_field::g);
    add_text(graph, graph_field::name, "subgraph");
    const auto outer_names = new_names_;
    for (const auto* value : values(api().Graph_GetNumInputs, api().Graph_GetInputs)) {
      new_names_.erase(name_of(value));
      if (!is_constant(value)) add_value(graph, graph_field::input, value, true);
    }
    for (const auto* value : values(api().Graph_GetNumInitializers, api().Graph_GetInitializers)) {
      add_subgraph_initializer(graph, value);
    }
    for (const OrtNode* node : nodes_of(subgraph)) add_node(graph, node);
    new_names_ = outer_names;
    for (const auto* value : values(api().Graph_GetNumOutputs, api().Graph_GetOutputs)) {
      add_value(graph, graph_field::output, value, true);
    }
  }

  bool is_outline_;
  const Names& checked_inputs_;
  std::vector<std::pair<std::string, HostTensor>> moved_;
  std::map<std::string_view, std::string> new_names_;  ///< Of those that the present graph sees.
  OnnxModel result_;
};

}  // namespace

OnnxModel write_model(const Fragment& fragment, const Names& checked_inputs) {
  return ModelWriter(false, checked_inputs).write(fragment);
}

OnnxModel write_outline(const Fragment& fragment) { return ModelWriter(true, {}).write(fragment); }

}  // namespace treadle::plugins::ort
