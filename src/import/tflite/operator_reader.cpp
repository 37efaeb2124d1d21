#include "import/tflite/operator_reader.h"

#include <algorithm>

#include "ir/ops/nn/activation.h"
#include "tflite_schema.h"

namespace treadle::tflite {
namespace {

/// The first union of options is full, so newer operators have theirs in a second.
FlatTable options_of(const FlatTable& node) {
  const bool is_newer = node.has(schema::Operator::builtin_options_2);
  return node.table(is_newer ? schema::Operator::builtin_options_2
                             : schema::Operator::builtin_options);
}

}  // namespace

OperatorReader::OperatorReader(Node node)
    : OptionTable(options_of(node.table)), node_(std::move(node)) {
  // Among int32 and int64 tensors alone, LiteRT computes with plain integers.
  const auto is_plain = [](const Encoding& x) {
    return !is_float(x.dtype) && (size_of(x.dtype) >= 4 || !x.is_quantised());
  };
  if (std::ranges::all_of(node_.inputs, is_plain) && std::ranges::all_of(node_.outputs, is_plain)) {
    ignore_quantisation();
  }
}

void OperatorReader::ignore_quantisation() {
  for (const std::span<Encoding> list : {inputs(), outputs()}) {
    for (Encoding& encoding : list) encoding = {encoding.dtype, encoding.is_complex};
  }
}

Encoding& OperatorReader::input(size_t index) {
  require(index < node_.inputs.size(), "it has too few inputs");
  return node_.inputs[index];
}

Encoding& OperatorReader::output(size_t index) {
  require(index < node_.outputs.size(), "it has too few outputs");
  return node_.outputs[index];
}

ir::Activation OperatorReader::activation(int option) {
  return choice<ir::Activation>(option, "fused_activation_function",
                                {[](const ir::Value& x) { return x; }, ir::relu,
                                 [](const ir::Value& x) { return clamp(x, -1, 1); },
                                 [](const ir::Value& x) { return clamp(x, 0, 6); }, ir::tanh});
}

std::string_view OperatorReader::custom_options() const {
  return node_.table.bytes(schema::Operator::custom_options);
}

ir::Composite OperatorReader::finish(ir::Composite composite) const {
  check_all_read();
  if (keeps_encoded_) return composite;
  if (!allows_complex_ && (std::ranges::any_of(node_.inputs, &Encoding::is_complex) ||
                           std::ranges::any_of(node_.outputs, &Encoding::is_complex))) {
    fail(ErrorCode::unsupported, "complex numbers are not supported in it");
  }
  std::vector<Encoding> results = node_.outputs;
  for (const size_t input : updated_inputs_) results.push_back(node_.inputs[input]);
  return with_encodings(std::move(composite), node_.inputs, std::move(results));
}

}  // namespace treadle::tflite
