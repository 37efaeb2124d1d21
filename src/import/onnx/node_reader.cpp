#include "import/onnx/node_reader.h"

#include <algorithm>

#include "core/error.h"
#include "ir/ops/arithmetic.h"

namespace treadle::onnx {
namespace {

/// `list` is the member that holds values of the wanted kind.
template <typename List>
List list_of(const AttributeProto* attribute, List AttributeProto::*list) {
  if (attribute == nullptr) return {};
  const size_t count =
      attribute->integers.size() + attribute->reals.size() + attribute->texts.size();
  require(count == (attribute->*list).size() && !attribute->tensor && !attribute->graph,
          "attribute '{}' has the wrong type", attribute->name);
  return attribute->*list;
}

/// Some writers leave out a value that is zero or empty.
template <typename T, typename List>
T single(std::string_view name, const AttributeProto* attribute, List AttributeProto::*list,
         const std::optional<T>& fallback) {
  require(attribute != nullptr || fallback, "attribute '{}' is missing", name);
  if (attribute == nullptr) return *fallback;
  const List values = list_of(attribute, list);
  require(values.size() <= 1, "attribute '{}' should be one value, not a list", name);
  return values.empty() ? T() : values[0];
}

}  // namespace

ir::Values Subgraph::captures(const ir::Arguments& node_inputs) const {
  const auto part = std::span(node_inputs.all()).subspan(first_capture, capture_count);
  return {part.begin(), part.end()};
}

ir::Values Subgraph::expand(const ir::Arguments& node_inputs, ir::Values inputs) const {
  std::ranges::copy(captures(node_inputs), std::back_inserter(inputs));
  return ir::expand(*graph, node_inputs.builder(), inputs);
}

std::optional<Integers> IntegerList::find(const ir::Arguments& inputs) const {
  return inputs[input] ? inputs[input].integers() : attribute;
}

Integers IntegerList::get(const ir::Arguments& inputs) const {
  return attribute && !inputs[input] ? *attribute : inputs[input].integers();
}

Sizes IntegerList::sizes(const ir::Arguments& inputs) const {
  return attribute && !inputs[input] ? Sizes(*attribute) : inputs[input].sizes();
}

ir::Value IntegerList::value(const ir::Arguments& inputs) const {
  return inputs[input] ? inputs[input] : ir::integer_list(inputs.builder(), get(inputs));
}

bool NodeReader::has_input(size_t index) const {
  return index < node_.inputs.size() && !node_.inputs[index].empty();
}

bool NodeReader::has_output(size_t index) const {
  return index < node_.outputs.size() && !node_.outputs[index].empty();
}

bool NodeReader::has(std::string_view name) const {
  return std::ranges::find(node_.attributes, name, &AttributeProto::name) != node_.attributes.end();
}

bool NodeReader::is_text(std::string_view name) const {
  const auto attribute = std::ranges::find(node_.attributes, name, &AttributeProto::name);
  return attribute != node_.attributes.end() && !attribute->texts.empty();
}

int64_t NodeReader::integer(std::string_view name, std::optional<int64_t> fallback) {
  return single(name, take(name), &AttributeProto::integers, fallback);
}

double NodeReader::real(std::string_view name, std::optional<double> fallback) {
  return single(name, take(name), &AttributeProto::reals, fallback);
}

std::string NodeReader::text(std::string_view name, std::optional<std::string_view> fallback) {
  return std::string(single(name, take(name), &AttributeProto::texts, fallback));
}

bool NodeReader::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

std::optional<int64_t> NodeReader::optional_integer(std::string_view name) {
  return has(name) ? std::optional(integer(name)) : std::nullopt;
}

std::optional<double> NodeReader::optional_real(std::string_view name) {
  return has(name) ? std::optional(real(name)) : std::nullopt;
}

std::optional<DataType> NodeReader::optional_type(std::string_view name) {
  const int64_t code = integer(name, 0);
  return code == 0 ? std::nullopt : std::optional(data_type_of(code));
}

Integers NodeReader::integers(std::string_view name) {
  return list_of(take(name), &AttributeProto::integers);
}

std::vector<double> NodeReader::reals(std::string_view name) {
  return list_of(take(name), &AttributeProto::reals);
}

Names NodeReader::texts(std::string_view name) {
  return list_of(take(name), &AttributeProto::texts);
}

IntegerList NodeReader::integers_or_input(std::string_view name, size_t input) {
  return {has(name) ? std::optional(integers(name)) : std::nullopt, input};
}

ir::ConstantPointer NodeReader::tensor(std::string_view name) {
  const AttributeProto* attribute = take(name);
  require(attribute != nullptr && attribute->tensor, "attribute '{}' should be a tensor", name);
  return tensors_.read(*attribute->tensor);
}

Subgraph NodeReader::subgraph(std::string_view name) {
  const AttributeProto* attribute = take(name);
  require(attribute != nullptr && attribute->graph, "attribute '{}' should be a graph", name);
  return extras_.import_subgraph(*attribute->graph);
}

void NodeReader::ignore(std::initializer_list<std::string_view> names) {
  read_.insert(read_.end(), names);
}

void NodeReader::expect(std::string_view name, int64_t value) {
  const int64_t given = integer(name, value);
  if (given != value) refuse_value(name, std::to_string(given));
}

void NodeReader::check_all_read() const {
  for (const AttributeProto& attribute : node_.attributes) {
    if (!attribute.is_tools_note() && std::ranges::find(read_, attribute.name) == read_.end()) {
      fail(ErrorCode::unsupported, "attribute '{}' is not supported", attribute.name);
    }
  }
}

const AttributeProto* NodeReader::take(std::string_view name) {
  read_.push_back(name);
  const auto attribute = std::ranges::find(node_.attributes, name, &AttributeProto::name);
  return attribute == node_.attributes.end() ? nullptr : &*attribute;
}

void NodeReader::refuse_value(std::string_view name, std::string_view value) {
  fail(ErrorCode::unsupported, "{} = {} is not supported", name, value);
}

}  // namespace treadle::onnx
