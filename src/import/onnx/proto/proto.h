// The parts of ONNX's protobuf messages that are read. All text and data point into the file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "treadle/model.h"

namespace treadle::onnx {

using Names = std::vector<std::string_view>;

struct TensorProto {
  std::string_view name;
  int64_t data_type = 0;
  Integers dims;

  // The elements are in one of these four.
  std::string_view bytes;
  std::vector<double> reals;
  Integers integers;
  std::map<std::string_view, std::string_view> external;

  bool is_marked_external = false;  ///< By its data_location, which some writers leave out.
};

struct GraphProto;

struct AttributeProto {
  std::string_view name;
  std::string_view reference;  ///< In a function: the name of the caller's attribute to use.

  // A single value is kept as a list of one.
  Integers integers;
  std::vector<double> reals;
  Names texts;
  std::optional<TensorProto> tensor;
  std::shared_ptr<const GraphProto> graph;
  bool names_sequence = false;  ///< Whether it is a type, and that of a sequence.

  /// ONNX reserves such names for tools, and they do not change what a node computes.
  bool is_tools_note() const { return name.starts_with("__"); }
};

struct NodeProto {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;  ///< Empty for the standard operators.
  std::string_view overload;
  Names inputs;
  Names outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  std::string_view name;
  int64_t element_type = 0;  ///< 0 if it has no type, or is no tensor.
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs;
  std::vector<ValueInfoProto> outputs;
  std::string_view name;
  std::string_view description;
};

/// The version of each domain's operator set.
using Opsets = std::map<std::string_view, int64_t>;

struct FunctionProto {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  GraphProto body;
  Names parameters;  ///< The attributes that have no default.
  std::vector<AttributeProto> defaults;
  Opsets opsets;
};

struct ModelProto {
  int64_t ir_version = 0;
  std::optional<GraphProto> graph;
  Opsets opsets;
  std::vector<FunctionProto> functions;
  Metadata metadata;  ///< Without what the graph says.
};

// Roughly the bytes that importing each of these copies, without the nodes within it.
size_t copied_bytes(const AttributeProto& attribute);
size_t copied_bytes(const NodeProto& node);
size_t copied_bytes(const GraphProto& graph);

/// The result has no graph if the bytes are not a well-formed message.
ModelProto parse_model(std::string_view bytes);

}  // namespace treadle::onnx
