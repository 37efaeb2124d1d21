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
#include <string_view>
#include <vector>

#include "treadle/data_type.h"
#include "treadle/tensor.h"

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

  /// How a TFLite file lists the tensor.
  struct Stored {
    std::int32_t index = 0;           ///< Among the tensors of its subgraph.
    std::vector<std::int64_t> shape;  ///< With the size that each free axis starts at.
  };
  std::optional<Stored> stored;
};

/// What an ONNX file says about itself. It is empty for other formats.
struct Metadata {
  std::string producer;
  std::string domain;
  std::string description;
  std::optional<std::int64_t> version;
  std::string graph_name;
  std::string graph_description;
  std::map<std::string, std::string> properties;
};

/// A named entry point of a TFLite file.
struct Signature {
  std::string key;
  std::size_t subgraph = 0;
  /// The signature's own name for each tensor, and that tensor's index in the subgraph.
  std::map<std::string, std::int32_t> inputs;
  std::map<std::string, std::int32_t> outputs;
};

/// What a TFLite file says about an input, an output, a weight or an intermediate result.
struct TfliteTensor {
  TensorInfo info;

  /// Empty unless it is quantised; else one entry, or one for each entry of `quantized_axis`.
  std::vector<double> scales;
  std::vector<double> zero_points;
  std::int64_t quantized_axis = 0;
};

/// An immutable model. Copies are cheap, and any number of Sessions may share one.
class TREADLE_API Model {
 public:
  /// Reads a file, whose format is recognised by its content, and its external data. They are
  /// closed again, and may then be changed or deleted.
  static Model load(const std::filesystem::path& path);

  /// Reads a model from memory, which is copied. It cannot refer to external data files.
  static Model load(std::span<const std::byte> bytes);

  /// The elements of an ONNX model's external tensors, each under its `location`.
  using Weights = std::map<std::string, std::span<const std::byte>, std::less<>>;

  /// Reads an ONNX model whose external tensors are in memory too. All is copied.
  static Model load(std::span<const std::byte> bytes, const Weights& weights);

  /// The elements that were given under that `location`, which must not be changed. So the caller
  /// need not keep its own. They may have to be unpacked from the form that a backend keeps.
  Tensor weight(std::string_view location) const;

  /// The files that hold the weights of the model at `path`, relative to its folder. They need not
  /// exist yet, so this tells what else to download.
  static std::vector<std::string> external_files(const std::filesystem::path& path);

  /// Another graph of the same file as a model of its own: a TFLite file has one for each of its
  /// signatures. `load` gives graph 0, which is the only one in other formats.
  Model subgraph(std::size_t index) const;

  /// The same model, with these inputs declared anew: an axis can be freed, fixed or resized. The
  /// weights are shared. If the graph does not suit the shapes, preparing or running it fails.
  Model with_input_shapes(const std::map<std::string, std::vector<Dimension>>& shapes) const;

  const std::vector<TensorInfo>& inputs() const;
  const std::vector<TensorInfo>& outputs() const;
  const Metadata& metadata() const;
  const std::vector<Signature>& signatures() const;

  /// Those of one of a TFLite file's subgraphs, but for kinds that treadle does not support, such
  /// as strings. Empty for another format.
  std::vector<TfliteTensor> tflite_tensors(std::size_t subgraph = 0) const;

  /// A hash of the file and its external data, as hexadecimal text. It tells whether two loads by
  /// one release have read the same bytes, and is no defence against forgery.
  std::string digest() const;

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
