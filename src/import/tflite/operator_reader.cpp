#include "import/tflite/operator_reader.h"

#include "import/tflite/schema.h"
#include "ir/ops/activation.h"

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
    : OptionTable(options_of(node.table)), node_(std::move(node)) {}

ir::Activation OperatorReader::activation(int option) {
  return choice<ir::Activation>(option, "fused_activation_function",
                                {[](const ir::Value& x) { return x; }, ir::relu,
                                 [](const ir::Value& x) { return clamp(x, -1, 1); },
                                 [](const ir::Value& x) { return clamp(x, 0, 6); }, ir::tanh});
}

std::string_view OperatorReader::custom_options() const {
  return node_.table.bytes(schema::Operator::custom_options);
}

}  // namespace treadle::tflite
