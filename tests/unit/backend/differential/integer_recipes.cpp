// Convolutions and products of 8-bit integers, and the arithmetic around them.
#include <cmath>

#include "backend/differential/geometry.h"
#include "backend/differential/scenario.h"
#include "ir/numbers.h"
#include "ir/ops/nn/quantization.h"

namespace treadle::test {
namespace {

using ir::Value;

DataType byte_type(Scenario& scenario) { return scenario.pick({DataType::int8, DataType::uint8}); }

double lowest(DataType dtype) { return dtype == DataType::int8 ? -128 : 0; }

/// Over the whole range, or only at its two ends, where saturating instructions would show.
Tensor bytes(Scenario& scenario, const Shape& shape, DataType dtype) {
  if (scenario.integer(0, 2) > 0) {
    return scenario.tensor(shape, dtype, lowest(dtype), lowest(dtype) + 255);
  }
  auto ends = ir::numbers_of<double>(scenario.tensor(shape, DataType::uint8, 0, 1));
  for (double& end : ends) end = lowest(dtype) + 255 * end;
  return ir::tensor_of(ends, dtype, shape);
}

/// Trained weights crowd around the middle of their range, and a few lie far out.
Tensor trained_bytes(Scenario& scenario, const Shape& shape, DataType dtype) {
  const double middle = lowest(dtype) + 128;
  auto numbers = ir::numbers_of<double>(scenario.tensor(shape, dtype, middle - 64, middle + 64));
  for (int64_t count = scenario.integer(0, 12); count > 0; --count) {
    numbers[scenario.integer(0, std::ssize(numbers) - 1)] = middle + scenario.pick({-128, 127});
  }
  return ir::tensor_of(numbers, dtype, shape);
}

Value mostly_constant(Scenario& scenario, const Tensor& tensor) {
  return scenario.integer(0, 3) == 0 ? scenario.input(tensor) : scenario.builder().constant(tensor);
}

Value byte_input(Scenario& scenario, const Shape& shape) {
  const DataType dtype = byte_type(scenario);
  if (scenario.integer(0, 3) > 0) return scenario.input(bytes(scenario, shape, dtype));
  const Integers order = scenario.permutation(std::ssize(shape));
  return transpose(scenario.input(bytes(scenario, permuted(shape, order), dtype)),
                   inverse_permutation(order));
}

/// As passes::use_integers leaves them. Every step rounds alike on all devices.
Value requantized(Scenario& scenario, const Value& sums, int64_t depth) {
  const double scale = 1e-2 / std::sqrt(depth);
  const Shape columns = {scenario.flag() ? sums.size(-1) : Size(1)};
  Value x = cast(sums, DataType::float32);
  if (scenario.flag()) x = x + scenario.constant(columns, DataType::float32, -1e4, 1e4);
  x = x * scenario.constant(columns, DataType::float32, scale / 2, scale);
  if (scenario.flag()) x = clamp(x, -20.3, 77.5);
  return cast(round(x) + scenario.integer(-5, 130), byte_type(scenario));
}

Value with_integer_epilogue(Scenario& scenario, const Value& sums, int64_t depth) {
  const int64_t kind = scenario.integer(0, 5);
  if (kind == 0) return sums;
  if (kind == 1) {
    const double scale = 1e-4 / std::sqrt(depth);
    const Value scales = scenario.input({sums.size(-1)}, DataType::float32, scale / 2, scale);
    return scenario.with_epilogue(cast(sums, DataType::float32) * scales);
  }
  const Value result = requantized(scenario, sums, depth);
  if (kind > 2) return result;
  const Value other = cast(byte_input(scenario, result.shape()), DataType::float32);
  return cast(round((cast(result, DataType::float32) - 3) * 0.5 + other * 0.25), result.dtype());
}

void check_product(Scenario& scenario, const ir::Primitive& op, const Value& x, const Shape& shape,
                   int64_t columns, int64_t depth) {
  const DataType dtype = byte_type(scenario);
  const Value weights =
      mostly_constant(scenario, (scenario.flag() ? bytes : trained_bytes)(scenario, shape, dtype));
  const double middle = lowest(dtype) + 128;
  const Value x_zero = mostly_constant(scenario, bytes(scenario, {}, x.dtype()));
  const Value weights_zero =
      mostly_constant(scenario, scenario.flag() ? scenario.tensor({columns}, dtype, middle, middle)
                                                : bytes(scenario, {columns}, dtype));
  const Value sums = ir::emit(op, {x, weights, x_zero, weights_zero});
  const Value result = with_integer_epilogue(scenario, sums, depth);
  const bool is_joined = scenario.integer(0, 4) == 0;
  scenario.check(is_joined
                     ? ir::concat({scenario.input(result.shape(), result.dtype()), result}, -1)
                     : result);
}

void check_integer_convolution(Scenario& scenario, const Geometry& geometry, int64_t groups,
                               int64_t group_channels, int64_t group_filters) {
  const int64_t filters = groups * group_filters;
  const Value x = byte_input(scenario, geometry.input_shape(groups * group_channels));
  const Shape shape = geometry.weights_shape(filters, group_channels);
  check_product(scenario, ir::Conv{geometry.window, groups}, x, shape, filters,
                element_count(shape) / filters);
}

void convolution(Scenario& scenario) {
  if (scenario.flag()) {
    const Geometry geometry = usual_geometry(scenario, scenario.pick<int64_t>({1, 1, 3}));
    const auto channels = scenario.pick<int64_t>({3, 16, 24, 136});
    return check_integer_convolution(scenario, geometry, 1, channels, 8 * scenario.integer(1, 20));
  }
  const Geometry geometry = random_geometry(scenario);
  const auto groups = scenario.pick<int64_t>({1, 1, 2, 3});
  const int64_t channels = scenario.integer(1, 20);
  check_integer_convolution(scenario, geometry, groups, channels, scenario.integer(1, 70));
}

/// With a K and columns that fill AMX's tiles, and rows that do or do not.
void whole_tiles(Scenario& scenario) {
  const int64_t k_size = 64 * scenario.integer(1, 3);
  const int64_t columns = 32 * scenario.integer(1, 4) - scenario.pick<int64_t>({0, 0, 5});
  const Value x = byte_input(scenario, {scenario.pick<int64_t>({15, 16, 17, 32, 47, 70}), k_size});
  check_product(scenario, ir::MatMul{}, x, {k_size, columns}, columns, k_size);
}

void integer_depthwise(Scenario& scenario) {
  const Geometry geometry = scenario.integer(0, 2) == 0
                                ? random_geometry(scenario)
                                : usual_geometry(scenario, scenario.pick<int64_t>({3, 3, 5}));
  check_integer_convolution(scenario, geometry, scenario.pick<int64_t>({2, 5, 16, 24, 58, 144}), 1,
                            1);
}

void integer_lone_channel(Scenario& scenario) {
  const Geometry geometry = usual_geometry(scenario, scenario.pick<int64_t>({3, 5}));
  check_integer_convolution(scenario, geometry, 1, 1, 1);
}

/// From bytes to bytes, with channels that fill NEON's vectors, and most often with weights that
/// fit in an int8 once they are centered.
void separable(Scenario& scenario) {
  const auto layer = [&](const Value& x, const Geometry& geometry, int64_t groups,
                         int64_t filters) {
    const DataType dtype = byte_type(scenario);
    const Shape shape = geometry.weights_shape(filters, x.size(-1) / groups);
    const double middle = lowest(dtype) + 128;
    const double spread = scenario.pick({0, 0, 9});
    const Value sums =
        ir::emit(ir::Conv{geometry.window, groups},
                 {x, scenario.builder().constant(bytes(scenario, shape, dtype)),
                  scenario.builder().constant(bytes(scenario, {}, x.dtype())),
                  scenario.constant({filters}, dtype, middle - spread, middle + spread)});
    return requantized(scenario, sums, element_count(shape) / filters);
  };
  Geometry geometry = usual_geometry(scenario, 3);
  geometry.window.pads_before = {scenario.integer(1, 2), scenario.integer(0, 2)};
  geometry.window.pads_after[1] = 2;
  const int64_t channels = 4 * scenario.integer(2, 10);
  const Value x = byte_input(scenario, geometry.input_shape(channels));
  const Value middle = layer(x, geometry, channels, channels);
  scenario.check(middle);
  const Geometry pointwise{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}};
  scenario.check(layer(middle, pointwise, 1, 4 * scenario.integer(2, 10)));
}

/// Expand, slide a window and project, with values between that are too large for a cache.
void bottleneck(Scenario& scenario) {
  const auto layer = [&](const Value& x, const Geometry& geometry, int64_t groups,
                         int64_t filters) {
    const Shape shape = geometry.weights_shape(filters, x.size(-1) / groups);
    const Value weights =
        scenario.builder().constant(trained_bytes(scenario, shape, DataType::int8));
    const Value sums = ir::emit(ir::Conv{geometry.window, groups},
                                {x, weights, scenario.constant({}, x.dtype(), 0, 99),
                                 scenario.constant({filters}, DataType::int8, -1, 1)});
    return requantized(scenario, sums, element_count(shape) / filters);
  };
  const Geometry pointwise{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}};
  constexpr int64_t kChannels = 72;
  Value x = byte_input(scenario, {1, scenario.integer(130, 140), scenario.integer(130, 140), 4});
  x = layer(layer(x, pointwise, 1, kChannels), usual_geometry(scenario, 3), kChannels, kChannels);
  scenario.check(layer(x, pointwise, 1, 5));
}

void product(Scenario& scenario) {
  Shape a = scenario.shape(scenario.integer(0, 2), 3);
  Shape b = a;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (scenario.flag()) (scenario.flag() ? a : b)[axis] = 1;
  }
  const int64_t depth = scenario.pick<int64_t>({1, 4, 63}) * scenario.integer(1, 40);
  const int64_t columns = scenario.pick<int64_t>({1, 4}) * scenario.integer(1, 40);
  a.insert(a.end(), {scenario.pick<int64_t>({1, 2, 13, 50}), depth});
  b.insert(b.end(), {depth, columns});
  check_product(scenario, ir::MatMul{}, byte_input(scenario, a), b, columns, depth);
}

/// A hard swish as a quantiser leaves it, with its gate rounded to bytes too.
void gated_product(Scenario& scenario) {
  constexpr int64_t kDepth = 40;
  const int64_t columns = scenario.integer(1, 90);
  const Value x = byte_input(scenario, {scenario.integer(1, 40), kDepth});
  const Value sums =
      ir::emit(ir::MatMul{}, {x, scenario.constant({kDepth, columns}, DataType::int8, -64, 64),
                              scenario.constant({}, x.dtype(), 0, 99),
                              scenario.constant({columns}, DataType::int8, 0, 0)});
  const Value middle = requantized(scenario, sums, kDepth);
  const Value real = (cast(middle, DataType::float32) - 60) * 0.125;
  const Value gate = cast(round(clamp(real + 3, 0, 6) * 32), DataType::uint8);
  scenario.check(cast(round(real * cast(gate, DataType::float32) * 0.0625), byte_type(scenario)));
  if (scenario.integer(0, 3) == 0) scenario.check(scenario.flag() ? middle : gate);
}

/// Every term is as large as can be, and the sums need all 32 bits.
void largest_sums(Scenario& scenario) {
  constexpr int64_t kDepth = 33025;
  const auto factor = [&](const Shape& shape, const Shape& zero_shape) {
    const DataType dtype = byte_type(scenario);
    const double end = lowest(dtype) + 255 * static_cast<double>(scenario.integer(0, 1));
    const double other_end = 2 * lowest(dtype) + 255 - end;
    return std::pair(scenario.input(shape, dtype, end, end),
                     scenario.constant(zero_shape, dtype, other_end, other_end));
  };
  const auto [a, a_zero] = factor({2, kDepth}, {});
  const auto [b, b_zero] = factor({kDepth, 5}, {5});
  scenario.check(ir::emit(ir::MatMul{}, {a, b, a_zero, b_zero}));
}

/// The scales are powers of two, so that no rounding can tip a result.
void quantized_arithmetic(Scenario& scenario) {
  const Shape shape = scenario.shape(scenario.integer(1, 3), 40);
  const auto real = [&](double scale) {
    const Value integers = byte_input(scenario, shape);
    const Value number = scalar_like(cast(integers, DataType::float32), scale);
    return dequantize(integers, number, scalar_like(number, 7));
  };
  Value x = real(0.25);
  switch (scenario.integer(0, 3)) {
    case 0: x = x + real(0.5); break;
    case 1: x = clamp(x - real(0.125), -9, 30.5); break;
    case 2: x = x * real(0.125); break;
    default: x = relu(x) * x;
  }
  scenario.check(quantize(x, scalar_like(x, 2), scalar_like(x, 3), byte_type(scenario)));
}

}  // namespace

std::vector<Recipe> integer_recipes() {
  return {{"integer_convolution", 16, convolution},
          {"integer_depthwise", 12, integer_depthwise},
          {"integer_gemm", 16, product},
          {"integer_gated", 8, gated_product},
          {"integer_whole_tiles", 8, whole_tiles},
          {"integer_bottleneck", 2, bottleneck},
          {"largest_sums", 4, largest_sums},
          {"quantized_arithmetic", 10, quantized_arithmetic},
          {"integer_lone_channel", 3, integer_lone_channel},
          {"integer_separable", 16, separable}};
}

}  // namespace treadle::test
