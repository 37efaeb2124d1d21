// The tensors that flow between the layers of a model that is being built.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "treadle/tensor.h"

namespace treadle {

namespace building {
class Draft;
struct OperandInfo;
}  // namespace building

/// How integers stand for real numbers: real = (integer - zero_point) * scale.
struct Quantization {
  std::vector<float> scales = {};  ///< One, or one for each entry along `axis`.
  std::int32_t zero_point = 0;
  std::int64_t axis = 0;
};

/// An input, a constant or a layer's result. Copies are cheap. One that is made by default is
/// empty, and stands for an operand that is left out.
class TREADLE_API Operand {
 public:
  Operand() = default;

  explicit operator bool() const { return info_ != nullptr; }

  /// The type of the stored elements. This throws if the operand is empty, as do the next two.
  DataType dtype() const;

  /// Nothing if it depends on an input with a free axis, or on which branch runs.
  std::optional<Shape> shape() const;

  std::optional<Quantization> quantization() const;

 private:
  friend class building::Draft;
  TREADLE_HIDDEN explicit Operand(std::shared_ptr<const building::OperandInfo> info);

  std::shared_ptr<const building::OperandInfo> info_;
};

using Operands = std::vector<Operand>;

}  // namespace treadle
