#include "onnxruntime/graph.h"

namespace treadle::plugins::ort {

Nodes nodes_of(const OrtGraph* graph) {
  return get_list<const OrtNode*>(api().Graph_GetNumNodes, api().Graph_GetNodes, graph);
}

Values inputs_of(const OrtNode* node) {
  return get_list<const OrtValueInfo*>(api().Node_GetNumInputs, api().Node_GetInputs, node);
}

Values outputs_of(const OrtNode* node) {
  return get_list<const OrtValueInfo*>(api().Node_GetNumOutputs, api().Node_GetOutputs, node);
}

Values captures_of(const OrtNode* node) {
  return get_list<const OrtValueInfo*>(api().Node_GetNumImplicitInputs,
                                       api().Node_GetImplicitInputs, node);
}

Values values_read_by(const OrtNode* node) {
  Values values = inputs_of(node);
  std::erase(values, nullptr);
  for (const OrtValueInfo* capture : captures_of(node)) values.push_back(capture);
  return values;
}

std::vector<std::pair<const char*, const OrtGraph*>> subgraphs_of(const OrtNode* node) {
  const auto count = get<size_t>(api().Node_GetNumSubgraphs, node);
  if (count == 0) return {};
  std::vector<const OrtGraph*> graphs(count);
  std::vector<const char*> names(count);
  check(api().Node_GetSubgraphs(node, graphs.data(), count, names.data()));
  std::vector<std::pair<const char*, const OrtGraph*>> named;
  for (size_t index = 0; index < count; ++index) named.emplace_back(names[index], graphs[index]);
  return named;
}

std::string operator_of(const OrtNode* node) {
  std::string name = get<const char*>(api().Node_GetDomain, node);
  if (!name.empty()) name += '.';
  return name + get<const char*>(api().Node_GetOperatorType, node);
}

std::string_view name_of(const OrtValueInfo* value) {
  return value == nullptr ? "" : get<const char*>(api().GetValueInfoName, value);
}

const OrtTensorTypeAndShapeInfo* tensor_type_of(const OrtValueInfo* value) {
  const auto* type = get<const OrtTypeInfo*>(api().GetValueInfoTypeInfo, value);
  if (type == nullptr || get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR) {
    return nullptr;
  }
  return get<const OrtTensorTypeAndShapeInfo*>(api().CastTypeInfoToTensorInfo, type);
}

bool is_plain_tensor(const OrtValueInfo* value) {
  const OrtTensorTypeAndShapeInfo* tensor = tensor_type_of(value);
  if (tensor == nullptr) return false;
  const auto type = get<ONNXTensorElementDataType>(api().GetTensorElementType, tensor);
  return type >= ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT &&
         type <= ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 &&
         type != ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

bool is_constant(const OrtValueInfo* value) {
  return get<bool>(api().ValueInfo_IsConstantInitializer, value);
}

HostTensor::HostTensor(const OrtValue* value) : handle(value) {
  const std::int64_t* sizes = nullptr;
  const auto rank =
      get<size_t>(api().GetTensorElementTypeAndShapeDataReference, value, &type, &sizes);
  shape = {sizes, rank};
}

std::span<const std::byte> HostTensor::bytes() const {
  if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) return {};
  return {static_cast<const std::byte*>(get<const void*>(api().GetTensorData, handle)),
          get<size_t>(api().GetTensorSizeInBytes, handle)};
}

const OrtValue* input_value(const OrtKernelContext* context, size_t index) {
  return get<const OrtValue*>(api().KernelContext_GetInput, context, index);
}

void* output_memory(OrtKernelContext* context, size_t index, std::span<const std::int64_t> shape) {
  auto* output =
      get<OrtValue*>(api().KernelContext_GetOutput, context, index, shape.data(), shape.size());
  return get<void*>(api().GetTensorMutableData, output);
}

}  // namespace treadle::plugins::ort
