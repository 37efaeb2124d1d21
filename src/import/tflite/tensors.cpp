#include "import/tflite/tensors.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "import/tflite/schema.h"
#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/quantization.h"

namespace treadle::tflite {
namespace {

constexpr int kComplex64 = 8;

DataType data_type_of(int code) {
  switch (code) {
    case 0:
    case kComplex64: return DataType::float32;
    case 1: return DataType::float16;
    case 2: return DataType::int32;
    case 3: return DataType::uint8;
    case 4: return DataType::int64;
    case 6: return DataType::boolean;
    case 7: return DataType::int16;
    case 9: return DataType::int8;
    case 10: return DataType::float64;
    case 12: return DataType::uint64;
    case 15: return DataType::uint32;
    case 16: return DataType::uint16;
    default: fail(ErrorCode::unsupported, "its element type, {}, is not supported", code);
  }
}

Encoding read_encoding(const FlatTable& tensor) {
  const auto type = tensor.scalar<std::uint8_t>(schema::Tensor::type);
  Encoding encoding{data_type_of(type), type == kComplex64};
  const FlatTable table = tensor.table(schema::Tensor::quantization);
  if (table.has(schema::Quantization::details)) {
    fail(ErrorCode::unsupported, "its blockwise or custom quantisation is not supported");
  }
  std::vector<double> scales = table.list<float, double>(schema::Quantization::scale);
  const auto is_zero = [](double scale) { return scale == 0; };
  if (!is_integer(encoding.dtype) || std::ranges::all_of(scales, is_zero)) return encoding;

  require(std::ranges::all_of(scales, [](double x) { return x >= 0 && std::isfinite(x); }),
          "a quantisation scale is negative or not finite");
  encoding.scales = std::move(scales);
  encoding.zero_points = table.list<int64_t, double>(schema::Quantization::zero_point);
  if (encoding.zero_points.empty()) encoding.zero_points = {0};
  encoding.axis = table.scalar<std::int32_t>(schema::Quantization::quantized_dimension);
  return encoding;
}

Bytes read_buffer(const FlatTable& buffer, const Bytes& file) {
  const auto offset = buffer.scalar<std::uint64_t>(schema::Buffer::offset);
  const auto size = buffer.scalar<std::uint64_t>(schema::Buffer::size);
  if (offset <= 1) return file.part(buffer.bytes(schema::Buffer::data));
  require(offset <= file.view().size() && size <= file.view().size() - offset,
          "the file is cut short");
  return file.part(file.view().substr(offset, size));
}

TensorInfo read_info(const FlatTable& tensor, const Encoding& encoding, const Shape& shape) {
  TensorInfo info{std::string(tensor.bytes(schema::Tensor::name)), encoding.dtype};
  const Shape signature = tensor.list<std::int32_t, int64_t>(schema::Tensor::shape_signature);
  info.shape.emplace();
  for (const int64_t size : signature.empty() ? shape : signature) {
    info.shape->push_back({size < 0 ? std::nullopt : std::optional(size)});
  }
  if (encoding.scales.size() == 1) {
    info.scale = static_cast<float>(encoding.scales[0]);
    info.zero_point = static_cast<std::int32_t>(std::clamp(encoding.zero_points[0], -2e9, 2e9));
  }
  return info;
}

ir::Value parameter(const std::vector<double>& list, int64_t axis, const ir::Value& x) {
  const Shape shape = list.size() == 1 ? Shape() : Shape{std::ssize(list)};
  const ir::Value values = x.builder().constant(ir::tensor_of(list, DataType::float32, shape));
  // Some converters leave a bias with the axis of its weights.
  return list.size() == 1 || x.rank() == 1 ? values : along_axis(values, axis, x.rank());
}

}  // namespace

ir::Value Encoding::decode(const ir::Value& stored) const {
  if (scales.empty() || !stored) return stored;
  return dequantize(stored, parameter(scales, axis, stored), parameter(zero_points, axis, stored));
}

ir::Value Encoding::encode(const ir::Value& numbers) const {
  if (scales.empty()) return cast(numbers, dtype);
  return quantize(numbers, parameter(scales, axis, numbers), parameter(zero_points, axis, numbers),
                  dtype);
}

TensorDescription describe_tensor(const FlatTable& tensor, const std::vector<FlatTable>& buffers,
                                  const Bytes& file) {
  if (tensor.has(schema::Tensor::sparsity) ||
      tensor.scalar<std::uint32_t>(schema::Tensor::external_buffer) != 0) {
    fail(ErrorCode::unsupported, "sparse weights, and those in other files, are not supported");
  }
  TensorDescription result{
      .encoding = read_encoding(tensor),
      .shape = tensor.list<std::int32_t, int64_t>(schema::Tensor::shape),
      .is_variable = tensor.scalar<std::uint8_t>(schema::Tensor::is_variable) != 0};
  if (result.encoding.is_complex) result.shape.push_back(2);
  result.info = read_info(tensor, result.encoding, result.shape);

  const auto index = tensor.scalar<std::uint32_t>(schema::Tensor::buffer);
  require(index == 0 || index < buffers.size(), "it names buffer {}, which does not exist", index);
  const Bytes bytes = index == 0 ? Bytes() : read_buffer(buffers[index], file);
  const ir::TensorType type{result.encoding.dtype, result.shape};
  if (!bytes.view().empty() || type.size() == 0) result.constant = make_constant(type, bytes);
  return result;
}

}  // namespace treadle::tflite
