// An operand's type, as NNAPI declares it and as treadle does.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "nnapi/result.h"
#include "treadle/nnapi.h"

namespace treadle::neuralnetworks {

struct OperandType {
  /// Throws unless it is valid.
  static OperandType of(const ANeuralNetworksOperandType& given);

  OperandCode code = ANEURALNETWORKS_FLOAT32;
  std::optional<Shape> shape;  ///< Empty if the rank is not known. A size of -1 is not known.
  float scale = 0;
  std::int32_t zero_point = 0;
  std::vector<float> channel_scales;
  std::int64_t channel_axis = 0;

  bool is_tensor() const;
  bool is_quantised() const;
  DataType dtype() const;
  std::optional<Quantization> quantization() const;

  bool has_known_size() const;
  size_t byte_size() const;

  /// Whether the two agree in all but their shapes.
  bool has_elements_of(const OperandType& other) const;

  /// Adds what `other` knows of the shape. Gives false, and adds nothing, if the two disagree.
  bool learn(const std::optional<Shape>& other);
};

std::optional<Shape> tensor_shape(std::span<const std::uint32_t> dimensions);

}  // namespace treadle::neuralnetworks
