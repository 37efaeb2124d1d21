// Reading the host's graphs and tensors. A graph lasts only for the call in which it is given.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onnxruntime/host.h"

namespace treadle::plugins::ort {

using Nodes = std::vector<const OrtNode*>;
using Values = std::vector<const OrtValueInfo*>;

/// In an order in which they can run.
Nodes nodes_of(const OrtGraph* graph);

// An operand that is left out is null.
Values inputs_of(const OrtNode* node);
Values outputs_of(const OrtNode* node);

/// The values that its subgraphs read from outside.
Values captures_of(const OrtNode* node);

/// Its inputs and its captures. None is null.
Values values_read_by(const OrtNode* node);

/// Each with the name of its attribute.
std::vector<std::pair<const char*, const OrtGraph*>> subgraphs_of(const OrtNode* node);

/// Such as "Conv" or "com.microsoft.Gelu".
std::string operator_of(const OrtNode* node);

/// Empty for null.
std::string_view name_of(const OrtValueInfo* value);

/// Null if the value is no tensor.
const OrtTensorTypeAndShapeInfo* tensor_type_of(const OrtValueInfo* value);

/// Whether a Tensor can hold it, and so whether it can pass between the host and treadle.
bool is_plain_tensor(const OrtValueInfo* value);

bool is_constant(const OrtValueInfo* value);

/// A tensor of the host's, in its memory.
struct HostTensor {
  explicit HostTensor(const OrtValue* value);

  /// Empty for strings.
  std::span<const std::byte> bytes() const;

  const OrtValue* handle;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  std::span<const std::int64_t> shape;
};

/// An input of the node that is running.
const OrtValue* input_value(const OrtKernelContext* context, std::size_t index);

/// Has the host give the memory for an output of the node that is running.
void* output_memory(OrtKernelContext* context, std::size_t index,
                    std::span<const std::int64_t> shape);

}  // namespace treadle::plugins::ort
