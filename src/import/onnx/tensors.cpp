#include "import/onnx/tensors.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/limits.h"
#include "import/onnx/bfloat16.h"
#include "ir/numbers.h"
#include "platform/files/paths.h"

namespace treadle::onnx {
namespace {

namespace fs = std::filesystem;

std::optional<size_t> external_number(const TensorProto& tensor, std::string_view key) {
  const auto entry = tensor.external.find(key);
  if (entry == tensor.external.end()) return std::nullopt;
  const std::string_view text = entry->second;
  size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  require(error == std::errc() && end == text.end(), "its {} '{}' is no number", key, text);
  return number;
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

/// For integers of fewer than 8 bits: the type that holds them, and their bits.
std::optional<std::pair<DataType, int>> subbyte_type(int64_t code) {
  switch (code) {
    case 21: return std::pair(DataType::uint8, 4);
    case 22: return std::pair(DataType::int8, 4);
    case 25: return std::pair(DataType::uint8, 2);
    case 26: return std::pair(DataType::int8, 2);
    default: return std::nullopt;
  }
}

std::string_view unsupported_type_name(int64_t code) {
  switch (code) {
    case 0: return "sequences, maps, optionals and values without a type";
    case 8: return "strings";
    case 14:
    case 15: return "complex numbers";
    case 16: return "bfloat16 numbers";
    default: return "8-bit floats and types of fewer than 8 bits";
  }
}

}  // namespace

DataType data_type_of(int64_t code) {
  switch (code) {
    case 1: return DataType::float32;
    case 2: return DataType::uint8;
    case 3: return DataType::int8;
    case 4: return DataType::uint16;
    case 5: return DataType::int16;
    case 6: return DataType::int32;
    case 7: return DataType::int64;
    case 9: return DataType::boolean;
    case 10: return DataType::float16;
    case 11: return DataType::float64;
    case 12: return DataType::uint32;
    case 13: return DataType::uint64;
    default:
      fail(ErrorCode::unsupported, "{} (element type {}) are not supported",
           unsupported_type_name(code), code);
  }
}

ir::ConstantPointer TensorReader::read(const TensorProto& tensor) {
  try {
    kRankLimit.check(std::ssize(tensor.dims));
    if (const auto subbyte = subbyte_type(tensor.data_type)) {
      return read_subbyte(tensor, subbyte->first, subbyte->second);
    }
    const bool is_bfloat16 = tensor.data_type == kBfloat16;
    const ir::TensorType type{is_bfloat16 ? DataType::uint16 : data_type_of(tensor.data_type),
                              tensor.dims};
    total_bytes_ += type.byte_size();
    const ir::ConstantPointer stored = read_elements(tensor, type);
    return is_bfloat16 ? widened_bfloat16(stored) : stored;
  } catch (const Error& error) {
    fail(error.code(), "tensor '{}': {}", tensor.name, error.what());
  }
}

ir::ConstantPointer TensorReader::read_subbyte(const TensorProto& tensor, DataType dtype,
                                               int bits) {
  const ir::TensorType type{dtype, tensor.dims};
  const ir::TensorType packed{DataType::uint8, {ceil_divide(type.size() * bits, 8)}};
  total_bytes_ += packed.byte_size();
  return make_subbyte_constant(type, read_elements(tensor, packed), bits);
}

ir::ConstantPointer TensorReader::read_elements(const TensorProto& tensor,
                                                const ir::TensorType& type) {
  if (tensor.external.contains("location")) return read_external(tensor, type);
  if (tensor.reals.empty() && tensor.integers.empty()) {
    return make_constant(type, model_.part(tensor.bytes));
  }
  const size_t count = tensor.reals.empty() ? tensor.integers.size() : tensor.reals.size();
  require(count == static_cast<size_t>(type.size()), "it has {} elements, but its type is {}",
          count, describe(type));
  if (!tensor.reals.empty()) {
    return ir::make_constant(ir::tensor_of(tensor.reals, type.dtype, type.shape));
  }
  if (type.dtype != DataType::float16) {
    return ir::make_constant(ir::tensor_of(tensor.integers, type.dtype, type.shape));
  }
  const Tensor bits = ir::tensor_of(tensor.integers, DataType::uint16, type.shape);
  return ir::make_constant(copy_to_tensor(type.dtype, type.shape, bits.data()));
}

Hash TensorReader::external_digest() const {
  Hash digest;
  for (const auto& [location, file] : external_files_) digest = hash_of(file.view(), digest);
  return digest;
}

ir::ConstantPointer TensorReader::read_external(const TensorProto& tensor,
                                                const ir::TensorType& type) {
  const auto given = weights_.find(tensor.external.at("location"));
  if (given == weights_.end()) return make_constant(type, external_bytes(tensor, type.byte_size()));
  const auto& [location, elements] = *given;
  require(external_number(tensor, "offset").value_or(0) == 0,
          "it has an offset, but the weight '{}' is one whole tensor", location);
  const auto [copy, is_new] = external_files_.try_emplace(location);
  if (is_new) {
    copy->second =
        Bytes::copy_of({reinterpret_cast<const char*>(elements.data()), elements.size()});
  }
  return given_weights_[location] = make_constant(type, copy->second);
}

Bytes TensorReader::external_bytes(const TensorProto& tensor, size_t size) {
  const std::string_view location = tensor.external.at("location");
  if (!external_files_.contains(location)) {
    external_files_.emplace(location, Bytes::of_file(resolve(location)));
  }
  const Bytes& file = external_files_.at(location);
  const size_t offset = external_number(tensor, "offset").value_or(0);
  const size_t length = external_number(tensor, "length").value_or(size);
  require(offset <= file.view().size() && length <= file.view().size() - offset,
          "its data file '{}' is cut short", location);
  return file.part(file.view().substr(offset, length));
}

// A model must not read the user's other files. Hugging Face's cache links a model and its data
// into one folder of blobs, so the folder of the model's own resolved path is allowed too.
fs::path TensorReader::resolve(std::string_view location) const {
  if (path_.empty()) {
    fail(ErrorCode::file, "its data is in the file '{}', so load the model by its path", location);
  }
  std::error_code error;
  const fs::path folder = real_path(path_.parent_path() / ".", error);
  const fs::path real_folder = real_path(path_, error).parent_path();
  // The file must exist, or the link in "missing/../link" would stay unresolved.
  fs::path file = real_path(folder / location, error);
  if (error) fail(ErrorCode::file, "cannot read its data file '{}': {}", location, error.message());
  require(is_inside(file, folder) || is_inside(file, real_folder),
          "its data file '{}' lies outside the model's folder", location);
  // Opening a pipe would wait for a writer.
  require(kind_of_file(file) == FileKind::regular, "its data file '{}' is no regular file",
          location);
  return file;
}

}  // namespace treadle::onnx
