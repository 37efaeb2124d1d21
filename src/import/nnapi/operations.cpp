#include "import/nnapi/operations.h"

#include <algorithm>

#include "core/error.h"
#include "core/guard.h"
#include "import/builder/draft.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/activation.h"
#include "treadle/nnapi.h"

namespace treadle::nnapi {
namespace {

enum ActivationCode : std::uint8_t { kLinear, kRelu, kRelu1, kRelu6, kTanh, kSigmoid = 6 };

Value activate(int64_t code, const Value& x) {
  switch (code) {
    case kLinear: return x;
    case kRelu: return relu(x);
    case kRelu1: return clamp(x, -1, 1);
    case kRelu6: return clamp(x, 0, 6);
    case kTanh: return tanh(x);
    case kSigmoid: return sigmoid(x);
    default: fail(ErrorCode::invalid_model, "there is no activation {}", code);
  }
}

const Operation* find_operation(std::string_view name) {
  for (const auto table : {arithmetic_operations(), detection_operations(), movement_operations(),
                           recurrent_operations(), spatial_operations()}) {
    const auto found = std::ranges::find(table, name, &Operation::name);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

/// Where NNAPI's tensors would have no axis, they have one of size 1.
Value as_declared(Value x, const std::optional<Shape>& shape) {
  if (x.rank() == 0 && shape != Shape()) x = flatten(x);
  if (!shape) return x;
  const auto suits = [](int64_t declared, Size size) { return declared < 0 || size == declared; };
  if (!std::ranges::equal(*shape, x.shape(), suits)) {
    fail(ErrorCode::invalid_model, "an output is declared as {}, but is {}", to_string(*shape),
         to_string(x.shape()));
  }
  return x;
}

/// The composite of one operation.
struct Instance {
  const Operation* operation;
  std::vector<Encoding> inputs;
  std::vector<Encoding> outputs;
  std::vector<std::optional<Shape>> shapes;

  bool takes_stored_elements() const {
    const auto is_alike = [&](const Encoding& x) { return !x.is_quantised() || x == outputs[0]; };
    return operation->elements == Elements::stored ||
           (operation->elements == Elements::moved && std::ranges::all_of(inputs, is_alike) &&
            std::ranges::all_of(outputs, is_alike));
  }

  Values operator()(const ir::Arguments& in) const {
    const bool is_stored = takes_stored_elements();
    Values values = in.all();
    for (size_t index = 0; !is_stored && index < values.size(); ++index) {
      if (values[index]) values[index] = widened(inputs[index].decode(values[index]));
    }
    values = operation->expand({{in.builder(), values}, inputs, outputs}).values;
    require(values.size() >= outputs.size(), "it has only {} outputs", values.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Value x = as_declared(values[index], shapes[index]);
      values[index] = is_stored ? cast(x, outputs[index].dtype) : outputs[index].encode(x);
    }
    return values;
  }
};

Operands add_operation(building::Draft& draft, std::string_view name, Operands inputs,
                       const std::vector<NnapiResult>& results) {
  using building::Draft;
  Instance instance{find_operation(name)};
  if (instance.operation == nullptr) {
    fail(ErrorCode::unsupported, "NNAPI's operation {} is not supported", name);
  }
  building::require_argument(!inputs.empty() && !results.empty(), name,
                             "it needs inputs and outputs");
  if (instance.operation->elements == Elements::biased && inputs.size() > 2) {
    inputs[2] = building::with_accumulator_scale(inputs[2], Draft::info(inputs[0]).encoding,
                                                 Draft::info(inputs[1]).encoding);
  }
  for (const treadle::Operand& x : inputs) {
    instance.inputs.push_back(x ? Draft::info(x).encoding : Encoding());
  }
  std::vector<building::OperandType> types;
  for (const auto& [dtype, quantization, shape] : results) {
    types.push_back({building::encoding_of(name, dtype, quantization, {})});
    instance.outputs.push_back(types.back().encoding);
    instance.shapes.push_back(shape);
  }
  return draft.add_unchecked(name, inputs, types,
                             [&](const ir::OriginPointer&) -> ir::Composite { return instance; });
}

}  // namespace

int64_t Call::integer(size_t index) const { return (*this)[index].integer(); }

double Call::real(size_t index) const { return (*this)[index].real(); }

int64_t Call::integer_or(size_t index, int64_t otherwise) const {
  return (*this)[index] ? integer(index) : otherwise;
}

Value Call::fuse(size_t index, const Value& x) const {
  require(integer(index) <= kRelu6, "there is no FuseCode {}", integer(index));
  return activate(integer(index), x);
}

ir::Activation Call::activation(size_t index) const {
  return [code = integer(index)](const Value& x) { return activate(code, x); };
}

}  // namespace treadle::nnapi

namespace treadle {

bool has_nnapi_operation(std::string_view name) { return nnapi::find_operation(name) != nullptr; }

Operands add_nnapi_operation(Builder& builder, std::string_view name, const Operands& inputs,
                             const std::vector<NnapiResult>& results) {
  return guarded(
      [&] { return nnapi::add_operation(building::Draft::of(builder), name, inputs, results); });
}

}  // namespace treadle
