// The Builder's inputs, constants, outputs and conversions, and what an Operand tells.
#include "treadle/builder.h"

#include "core/error.h"
#include "core/memory/host_memory.h"
#include "import/builder/draft.h"
#include "ir/ops/movement.h"

namespace treadle {

using building::Draft;
using building::encoding_of;

Operand::Operand(std::shared_ptr<const building::OperandInfo> info) : info_(std::move(info)) {}

DataType Operand::dtype() const { return Draft::info(*this).encoding.dtype; }

std::optional<Shape> Operand::shape() const { return Draft::info(*this).shape; }

std::optional<Quantization> Operand::quantization() const {
  const Encoding& encoding = Draft::info(*this).encoding;
  if (!encoding.is_quantised()) return std::nullopt;
  return Quantization{{encoding.scales.begin(), encoding.scales.end()},
                      static_cast<std::int32_t>(encoding.zero_points[0]),
                      encoding.axis};
}

Builder::Builder() : draft_(std::make_unique<Draft>()) {}
Builder::Builder(Builder&& other) noexcept = default;
Builder& Builder::operator=(Builder&& other) noexcept = default;
Builder::~Builder() = default;

Draft& Builder::draft() const {
  if (!draft_) fail(ErrorCode::invalid_argument, "this Builder has been moved from");
  return *draft_;
}

Operand Builder::input(const std::string& name, DataType dtype, const Shape& shape,
                       const std::optional<Quantization>& quantization) {
  return draft().input(name, encoding_of("input", dtype, quantization, shape), shape);
}

Operand Builder::constant(const Tensor& tensor, const std::optional<Quantization>& quantization) {
  const Encoding encoding = encoding_of("constant", tensor.dtype(), quantization, tensor.shape());
  const Tensor copy = copy_to_tensor(tensor.dtype(), tensor.shape(), tensor.to_host().data());
  return Draft::constant(ir::make_constant(copy), encoding);
}

Operand Builder::fill(DataType dtype, const Shape& shape, double value) {
  return draft().add("fill", {}, {{dtype}}, [=](const ir::Arguments& in) {
    return ir::full(in.builder(), {dtype, shape}, value);
  })[0];
}

void Builder::output(const std::string& name, const Operand& x) { draft().output(name, x); }

Operand Builder::cast(const Operand& x, DataType dtype) {
  return draft().convert("cast", x, {dtype});
}

Operand Builder::quantize(const Operand& x, DataType dtype, const Quantization& quantization) {
  const Encoding encoding = encoding_of("quantize", dtype, quantization, x.shape());
  if (Draft::info(x).encoding == encoding) return x;
  return draft().convert("quantize", x, encoding);
}

Operand Builder::dequantize(const Operand& x) {
  building::require_argument(x.quantization().has_value(), "dequantize",
                             "its operand is not quantised");
  return draft().convert("dequantize", x, {DataType::float32});
}

}  // namespace treadle
