#include "import/tflite/operator_reader.h"

#include "base/error.h"
#include "import/tflite/schema.h"
#include "ir/ops/activation.h"

namespace treadle::tflite {

OperatorReader::OperatorReader(Node node)
    : node_(std::move(node)), options_(node_.table.table(schema::Operator::builtin_options)) {}

std::optional<Integers> OperatorReader::integers(int option) {
  read_.insert(option);
  if (!options_.has(option)) return std::nullopt;
  return options_.list<std::int32_t, int64_t>(option);
}

ir::Activation OperatorReader::activation(int option) {
  switch (const int code = enumeration(option)) {
    case 0: return [](const ir::Value& x) { return x; };
    case 1: return ir::relu;
    case 2: return [](const ir::Value& x) { return clamp(x, -1, 1); };
    case 3: return [](const ir::Value& x) { return clamp(x, 0, 6); };
    case 4: return ir::tanh;
    default: fail(ErrorCode::unsupported, "the fused activation {} is not supported", code);
  }
}

void OperatorReader::expect_default(int option, std::string_view name) {
  const int value = enumeration(option);
  if (value != 0) fail(ErrorCode::unsupported, "{} = {} is not supported", name, value);
}

std::string_view OperatorReader::custom_options() const {
  return node_.table.bytes(schema::Operator::custom_options);
}

void OperatorReader::check_all_read() const {
  for (int option = 0; option < options_.field_count(); ++option) {
    if (options_.has(option) && !read_.contains(option)) {
      fail(ErrorCode::unsupported, "field {} of its options is not supported", option);
    }
  }
}

}  // namespace treadle::tflite
