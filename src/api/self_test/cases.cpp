#include "api/self_test/cases.h"

#include <cmath>
#include <random>

#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/activation.h"
#include "ir/ops/nn/attention.h"
#include "ir/ops/nn/block_quantization.h"
#include "ir/ops/nn/window.h"
#include "ir/ops/reduction.h"
#include "passes/folding_builder.h"

namespace treadle {
namespace {

using ir::Value;

/// Builds a graph from random inputs and weights.
class TestBuilder {
 public:
  Value input(const Shape& shape, DataType dtype = DataType::float32, double most = 1) {
    return builder_.input(ir::type_of(inputs_.emplace_back(random(shape, dtype, most))));
  }
  Value constant(const Shape& shape, DataType dtype = DataType::float32, double most = 1) {
    return builder_.constant(random(shape, dtype, most));
  }

  /// Under `fp16`, it is stored in halves.
  Value picture(int64_t channels) { return maximum(input({1, 27, 30, channels}), -0.5); }

  Value convolution(const Value& x, int64_t filters, int64_t side, int64_t groups = 1) {
    const int64_t channels = x.size(-1) / groups;
    const double most = std::sqrt(3.0 / static_cast<double>(side * side * channels));
    const Value weights = constant({filters, side, side, channels}, DataType::float32, most);
    return ir::emit(ir::Conv{window(side), groups}, {x, weights});
  }

  Value dense(const Value& x, int64_t columns) {
    return ir::emit(ir::MatMul{}, {x, constant({x.size(-1), columns}, DataType::float32, 0.1)});
  }

  static ir::Window window(int64_t side) {
    return {{side, side}, {1, 1}, {1, 1}, {side / 2, side / 2}, {side / 2, side / 2}};
  }

  SelfTest finish(std::string name, const backend::Settings& settings, double tolerance,
                  const ir::Values& outputs) {
    return {std::move(name), settings, tolerance, builder_.finish(outputs), std::move(inputs_)};
  }

 private:
  Tensor random(const Shape& shape, DataType dtype, double most) {
    std::uniform_real_distribution<double> uniform(dtype == DataType::uint8 ? 0 : -most, most);
    std::vector<double> numbers(element_count(shape));
    for (double& number : numbers) number = uniform(random_);
    return ir::tensor_of(numbers, dtype, shape);
  }

  std::minstd_rand random_;
  passes::FoldingBuilder builder_;
  std::vector<Tensor> inputs_;
};

ir::Values float_convolution(TestBuilder& test) {
  return {test.convolution(test.picture(36), 76, 3)};
}

ir::Values byte_convolution(TestBuilder& test) {
  const auto bytes = [&](const Shape& shape) { return test.constant(shape, DataType::uint8, 255); };
  const Value x = test.input({1, 27, 30, 36}, DataType::uint8, 255);
  return {ir::emit(ir::Conv{TestBuilder::window(3), 1},
                   {x, bytes({76, 3, 3, 36}), bytes({}), bytes({76})})};
}

ir::Values separable_convolution(TestBuilder& test) {
  return {test.convolution(relu(test.convolution(test.picture(36), 36, 3, 36)), 44, 1)};
}

ir::Values gated_row(TestBuilder& test) {
  const Value row = ir::emit(ir::Norm{{1}, 1e-5, false}, {test.input({1, 260})});
  const Value gate = sigmoid(test.dense(row, 300));
  return {test.dense(row, 300) * gate};
}

ir::Values narrow_products(TestBuilder& test) {
  constexpr int64_t kLength = 320;
  constexpr int64_t kColumns = 210;
  const Value weights = transpose_matrix(dequantize(
      ir::BlockQuantized{.codes = test.constant({kColumns, kLength / 2}, DataType::uint8, 255),
                         .is_packed = true,
                         .bits = 4,
                         .length = kLength,
                         .block_size = 32,
                         .scales = test.constant({kColumns, kLength / 32})}));
  return {matmul(test.input({1, kLength}), weights), matmul(test.input({19, kLength}), weights)};
}

ir::Values attention(TestBuilder& test) {
  const auto heads = [&](int64_t count, int64_t length) {
    return maximum(test.input({1, count, length, 24}), -0.5);
  };
  const Value keys = heads(2, 700);
  const Value values = heads(2, 700);
  return {attend(heads(4, 75), keys, values, {}), attend(heads(4, 1), keys, values, {})};
}

ir::Values lines(TestBuilder& test) {
  const Value x = test.input({37, 260});
  return {softmax(x, 1), ir::emit(ir::Norm{{1}, 1e-5, true}, {x}), sum(x, {0}), sum(x, {1}),
          top_k(x, 1, 5, true)[0]};
}

/// Exact quotients must stay whole numbers.
ir::Values moves_and_functions(TestBuilder& test) {
  const Value x = test.picture(8);
  const Value whole = cast(test.input({999}, DataType::uint8, 255), DataType::float32) + 1;
  return {ir::emit(ir::Pool{ir::Reduction::maximum, TestBuilder::window(3)}, {x}),
          gather(x, test.input({9}, DataType::int64, 26), 1), ir::concat({gelu(x), x}, 3),
          floor(whole * 41 / whole)};
}

}  // namespace

std::vector<SelfTest> self_tests() {
  constexpr double kExact = 1e-4;
  constexpr double kRough = 1e-2;
  std::vector<SelfTest> tests;
  const auto add = [&](const char* name, const backend::Settings& settings, double tolerance,
                       auto build) {
    TestBuilder test;
    const ir::Values outputs = build(test);
    tests.push_back(test.finish(name, settings, tolerance, outputs));
  };
  add("convolution", {}, kExact, float_convolution);
  add("convolution, fp16", {.fp16 = true}, kRough, float_convolution);
  add("convolution, fast_math", {.fast_math = true}, kRough, float_convolution);
  add("convolution, 8-bit", {}, 0, byte_convolution);
  add("separable convolution", {}, kExact, separable_convolution);
  add("gated row", {}, kExact, gated_row);
  add("4-bit products", {}, kExact, narrow_products);
  add("attention", {}, kExact, attention);
  add("attention, fp16", {.fp16 = true}, kRough, attention);
  add("lines", {}, kExact, lines);
  add("moves and functions", {}, kExact, moves_and_functions);
  return tests;
}

}  // namespace treadle
