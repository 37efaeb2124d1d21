#include "nnapi/operand_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace treadle::neuralnetworks {
namespace {

struct CodeFacts {
  DataType dtype;
  bool is_tensor;
  bool has_scale = false;
  std::int32_t least_zero_point = 0;
  std::int32_t most_zero_point = 0;
};

/// For each OperandCode.
constexpr auto kCodeFacts = std::to_array<CodeFacts>({
    {DataType::float32, false},
    {DataType::int32, false},
    {DataType::uint32, false},
    {DataType::float32, true},
    {DataType::int32, true},
    {DataType::uint8, true, true, 0, 255},
    {DataType::boolean, false},
    {DataType::int16, true, true},
    {DataType::float16, true},
    {DataType::boolean, true},
    {DataType::float16, false},
    {DataType::int8, true},  // Its scales come later.
    {DataType::uint16, true, true, 0, 65535},
    {DataType::int8, true, true},
    {DataType::int8, true, true, -128, 127},
    {DataType::uint8, false},  // A model.
});

}  // namespace

OperandType OperandType::of(const ANeuralNetworksOperandType& given) {
  check(given.type >= 0 && given.type < std::ssize(kCodeFacts), "there is no such OperandCode");
  const CodeFacts& facts = kCodeFacts.at(given.type);
  check((given.dimensionCount == 0) == (given.dimensions == nullptr),
        "dimensions must be null exactly if their count is 0");
  check(facts.is_tensor || given.dimensionCount == 0, "a scalar has no dimensions");
  const bool may_be_bias = given.type == ANEURALNETWORKS_TENSOR_INT32 && given.scale > 0;
  check(facts.has_scale || may_be_bias ? given.scale > 0 && std::isfinite(given.scale)
                                       : given.scale == 0,
        "the scale does not suit the type");
  check(given.zeroPoint >= facts.least_zero_point && given.zeroPoint <= facts.most_zero_point,
        "the zero point does not suit the type");
  OperandType type{
      .code = static_cast<OperandCode>(given.type),
      .shape = facts.is_tensor ? tensor_shape({given.dimensions, given.dimensionCount}) : Shape(),
      .scale = given.scale,
      .zero_point = given.zeroPoint};
  if (type.has_known_size()) type.byte_size();
  return type;
}

bool OperandType::is_tensor() const { return kCodeFacts.at(code).is_tensor; }

bool OperandType::is_quantised() const { return kCodeFacts.at(code).has_scale; }

DataType OperandType::dtype() const { return kCodeFacts.at(code).dtype; }

std::optional<Quantization> OperandType::quantization() const {
  if (!channel_scales.empty()) return Quantization{channel_scales, 0, channel_axis};
  if (is_quantised()) return Quantization{{scale}, zero_point};
  return std::nullopt;
}

bool OperandType::has_known_size() const { return shape && std::ranges::count(*shape, -1) == 0; }

size_t OperandType::byte_size() const {
  check(has_known_size(), "the operand's size is not known");
  size_t bytes = size_of(dtype());
  for (const std::int64_t size : shape.value_or(Shape())) {
    bytes *= static_cast<size_t>(size);
    check(bytes <= std::numeric_limits<std::uint32_t>::max(), "an operand must be under 4 GiB");
  }
  return bytes;
}

bool OperandType::has_elements_of(const OperandType& other) const {
  return code == other.code && scale == other.scale && zero_point == other.zero_point &&
         channel_scales == other.channel_scales && channel_axis == other.channel_axis;
}

bool OperandType::learn(const std::optional<Shape>& other) {
  if (!other) return true;
  if (!shape) shape = other;
  const auto agree = [](std::int64_t a, std::int64_t b) { return a == b || a < 0 || b < 0; };
  if (!std::ranges::equal(*shape, *other, agree)) return false;
  std::ranges::transform(*shape, *other, shape->begin(), std::ranges::max);
  return true;
}

std::optional<Shape> tensor_shape(std::span<const std::uint32_t> dimensions) {
  if (dimensions.empty()) return std::nullopt;
  Shape shape(dimensions.begin(), dimensions.end());
  std::ranges::replace(shape, 0, -1);
  return shape;
}

}  // namespace treadle::neuralnetworks
