#include "import/tflite/tensors.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/limits.h"
#include "import/tflite/packed_weights.h"
#include "tflite_schema.h"

namespace treadle::tflite {
namespace {

constexpr int kComplex64 = 8;
constexpr int kComplex128 = 11;
constexpr int kResource = 13;  // A handle, which holds nothing once it is imported.
constexpr int kInt4 = 17;
constexpr int kInt2 = 19;
constexpr int kUint4 = 20;

DataType data_type_of(int code) {
  switch (code) {
    case 0:
    case kComplex64:
    case kResource: return DataType::float32;
    case 1: return DataType::float16;
    case 2: return DataType::int32;
    case 3:
    case kUint4: return DataType::uint8;
    case 4: return DataType::int64;
    case 6: return DataType::boolean;
    case 7: return DataType::int16;
    case 9:
    case kInt2:
    case kInt4: return DataType::int8;
    case 10:
    case kComplex128: return DataType::float64;
    case 12: return DataType::uint64;
    case 15: return DataType::uint32;
    case 16: return DataType::uint16;
    default: fail(ErrorCode::unsupported, "its element type, {}, is not supported", code);
  }
}

Encoding read_encoding(const FlatTable& tensor) {
  const auto type = tensor.scalar<std::uint8_t>(schema::Tensor::type);
  Encoding encoding{data_type_of(type), type == kComplex64 || type == kComplex128};
  const FlatTable table = tensor.table(schema::Tensor::quantization);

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
  if (offset <= 1) return file.part(buffer.data(schema::Buffer::data));
  require(offset <= file.view().size() && size <= file.view().size() - offset,
          "the file is cut short");
  return file.part(file.view().substr(offset, size));
}

TensorInfo read_info(const FlatTable& tensor, const Encoding& encoding, const Sizes& shape) {
  Sizes signature = tensor.list<std::int32_t, int64_t>(schema::Tensor::shape_signature);
  if (encoding.is_complex && !signature.empty()) signature.push_back(2);
  return encoding.declare(std::string(tensor.bytes(schema::Tensor::name)),
                          signature.empty() ? shape : signature);
}

std::optional<QuantizedBlocks> read_blocks(const FlatTable& tensor) {
  const FlatTable table = tensor.table(schema::Tensor::quantization);
  if (!table.has(schema::Quantization::details)) return std::nullopt;
  if (table.scalar<std::uint8_t>(schema::Quantization::details_type) !=
      schema::Blockwise::kDetailsType) {
    fail(ErrorCode::unsupported, "its custom quantisation is not supported");
  }
  const FlatTable details = table.table(schema::Quantization::details);
  const auto integer = [&](int field) { return details.scalar<std::int32_t>(field); };
  const auto shape = details.list<std::int32_t, int64_t>(schema::Blockwise::block_shape);
  if (!shape.empty() && std::count(shape.begin(), shape.end() - 1, 1) + 1 < std::ssize(shape)) {
    fail(ErrorCode::unsupported, "blocks other than along its last axis are not supported");
  }
  return QuantizedBlocks{
      integer(schema::Blockwise::scales),
      details.has(schema::Blockwise::zero_points) ? integer(schema::Blockwise::zero_points) : -1,
      shape.empty() ? integer(schema::Blockwise::block_size) : shape.back()};
}

/// Null if the tensor is computed.
ir::ConstantPointer read_constant(const FlatTable& tensor, const ir::TensorType& type,
                                  const Bytes& bytes) {
  const FlatTable sparsity = tensor.table(schema::Tensor::sparsity);
  const int code = tensor.scalar<std::uint8_t>(schema::Tensor::type);
  if (code == kInt4 || code == kUint4 || code == kInt2) {
    if (bytes.view().empty() || sparsity) {
      fail(ErrorCode::unsupported,
           "4-bit and 2-bit integers other than dense weights are not supported");
    }
    const ir::TensorType packed{DataType::uint8, {std::ssize(bytes.view())}};
    return make_subbyte_constant(type, make_constant(packed, bytes), code == kInt2 ? 2 : 4);
  }
  if (type.size() == 0) return make_constant(type, bytes);
  if (sparsity) return sparse_constant(type, bytes, sparsity);
  return bytes.view().empty() ? nullptr : make_constant(type, bytes);
}

}  // namespace

TensorDescription describe_without_constant(const FlatTable& tensor) {
  TensorDescription result{
      .encoding = read_encoding(tensor),
      .shape = tensor.list<std::int32_t, int64_t>(schema::Tensor::shape),
      .is_variable = tensor.scalar<std::uint8_t>(schema::Tensor::is_variable) != 0};
  if (result.encoding.is_complex) result.shape.push_back(2);
  kRankLimit.check(std::ssize(result.shape));
  result.info = read_info(tensor, result.encoding, result.shape);
  return result;
}

TensorDescription describe_tensor(const FlatTable& tensor, const std::vector<FlatTable>& buffers,
                                  const Bytes& file) {
  if (tensor.scalar<std::uint32_t>(schema::Tensor::external_buffer) != 0) {
    fail(ErrorCode::unsupported, "weights in other files are not supported");
  }
  TensorDescription result = describe_without_constant(tensor);
  const auto index = tensor.scalar<std::uint32_t>(schema::Tensor::buffer);
  require(index == 0 || index < buffers.size(), "it names buffer {}, which does not exist", index);
  const Bytes bytes = index == 0 ? Bytes() : read_buffer(buffers[index], file);
  result.constant = read_constant(tensor, {result.encoding.dtype, result.shape}, bytes);
  if ((result.blocks = read_blocks(tensor))) {
    if (!result.constant) fail(ErrorCode::unsupported, "only weights may be quantised in blocks");
    result.encoding = {};
  }
  return result;
}

}  // namespace treadle::tflite
