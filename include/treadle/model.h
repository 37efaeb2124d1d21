// A model, as it was read from a file or made by a Builder.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "treadle/data_type.h"

namespace treadle {

/// One axis of an input or output, as the model declares it.
struct Dimension {
  std::optional<std::int64_t> size;  ///< Empty where the axis is free.
  std::string name;                  ///< A free axis's name, if the model gives one.
};

/// What the model declares about one input or output.
struct TensorInfo {
  std::string name;
  DataType dtype = DataType::float32;
  std::optional<std::vector<Dimension>> shape;  ///< Empty where even the rank is free.
  std::optional<float> scale;                   ///< Of a quantised tensor.
  std::optional<std::int32_t> zero_point;       ///< Of a quantised tensor.
};

/// An immutable model. Copies are cheap, and any number of Sessions may share one.
class TREADLE_API Model {
 public:
  /// Reads a file, whose format is recognised by its content. Weights stay in the mapped file, so
  /// it must not be changed in place while the Model or a Session made from it lives.
  static Model load(const std::filesystem::path& path);

  /// Reads a model from memory, which is copied. It cannot refer to external data files.
  static Model load(std::span<const std::byte> bytes);

  /// Another graph of the same file as a model of its own: a TFLite file has one for each of its
  /// signatures. `load` gives graph 0, which is the only one in other formats.
  Model subgraph(std::size_t index) const;

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;

  /// The file's format for people to read, such as "ONNX opset 17".
  const std::string& format() const;

  /// How often the file uses each operator, by the format's own names.
  const std::map<std::string, std::size_t>& operator_counts() const;

  /// The size of the weights as they are stored.
  std::size_t weight_bytes() const;

 private:
  friend class Builder;
  friend class Session;
  struct TREADLE_HIDDEN Contents;
  TREADLE_HIDDEN explicit Model(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace treadle
