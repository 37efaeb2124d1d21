// Turning a TensorProto into a constant, wherever its elements are stored.
#pragma once

#include <filesystem>
#include <map>

#include "import/onnx/proto/proto.h"
#include "ir/constant.h"

namespace treadle::onnx {

/// The type for one of TensorProto's codes. Throws if treadle has none.
DataType data_type_of(int64_t code);

class TensorReader {
 public:
  /// `path` is that of the model's file, or empty. `weights` must outlive this.
  TensorReader(Bytes model, std::filesystem::path path, const Model::Weights& weights)
      : model_(std::move(model)), path_(std::move(path)), weights_(weights) {}

  ir::ConstantPointer read(const TensorProto& tensor);

  /// The size of all that has been read.
  size_t total_bytes() const { return total_bytes_; }

  /// A hash of the external data that has been read.
  Hash external_digest() const;

  /// Those of `weights` that have been read.
  const auto& given_weights() const { return given_weights_; }

 private:
  ir::ConstantPointer read_elements(const TensorProto& tensor, const ir::TensorType& type);
  ir::ConstantPointer read_subbyte(const TensorProto& tensor, DataType dtype, int bits);
  ir::ConstantPointer read_external(const TensorProto& tensor, const ir::TensorType& type);
  Bytes external_bytes(const TensorProto& tensor, size_t size);
  std::filesystem::path resolve(std::string_view location) const;

  Bytes model_;
  std::filesystem::path path_;
  const Model::Weights& weights_;
  std::map<std::string, ir::ConstantPointer, std::less<>> given_weights_;
  std::map<std::string_view, Bytes> external_files_;
  size_t total_bytes_ = 0;
};

}  // namespace treadle::onnx
